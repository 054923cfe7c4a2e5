"""Logs: to standard error, as JSON unless that is a terminal, and with no transcript text or secret."""

import logging
import sys
import time
import traceback

import structlog

from segue.stream import metrics

REPEAT_SECONDS = 5.0

log: structlog.stdlib.BoundLogger = structlog.get_logger("segue")
_last_logged: dict[object, float] = {}


def configure(level: str) -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper("iso"),
    ]
    structlog.configure(
        [*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    handler = logging.StreamHandler()
    handler.addFilter(_is_news)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=shared,
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                # Plain tracebacks: the rich ones would show local variables, and so transcript text.
                structlog.processors.format_exc_info,
                renderer,
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("segue").setLevel(level.upper())
    show_client_logs(False)


def show_client_logs(show: bool) -> None:
    """Pass on aiokafka's warnings. Its lower levels stay off, since they print whole records."""
    logging.getLogger("aiokafka").setLevel(logging.WARNING if show else logging.CRITICAL)


def seldom(kind: object) -> bool:
    """Whether to log something of a kind that can come in floods. Its metric has the full count."""
    now = time.monotonic()
    if now < _last_logged.get(kind, -REPEAT_SECONDS) + REPEAT_SECONDS:
        return False
    _last_logged[kind] = now
    return True


def notice(code: str, message: str, **context: object) -> None:
    """Tell the operator, in the log and in a metric."""
    metrics.NOTICES.labels(code).inc()
    log.warning(message, code=code, **context)


def describe(error: BaseException) -> str:
    """An unexpected error's type and place. Its message could hold transcript text."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    return f"{type(error).__name__} at " + " > ".join(f"{frame.filename}:{frame.lineno}" for frame in frames)


def _is_news(record: logging.LogRecord) -> bool:
    # While a broker is away, aiokafka reports every retry.
    return record.name == "segue" or seldom((record.pathname, record.lineno))
