"""The writer's options, as flags and `SEGUE_*` variables that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from segue.writer.options import WriterOptions


def writer_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command `--writer` and `--writer-model`. It receives them as one argument, `writer_options`."""

    @click.option(
        "--writer",
        envvar="SEGUE_WRITER",
        metavar="embedded|none|URL",
        help="Who writes titles and summaries. A URL is an OpenAI-compatible API, whose key is in "
        "SEGUE_WRITER_KEY. [default: embedded, or none with --model fast]",
    )
    @click.option(
        "--writer-model", envvar="SEGUE_WRITER_MODEL", metavar="NAME", help="The model to ask the API for."
    )
    @wraps(command)
    def with_writer(writer: str | None, writer_model: str | None, **arguments: Any) -> Any:
        usual = "none" if click.get_current_context().params.get("model") == "fast" else "embedded"
        name = (writer or usual).strip()
        if "://" not in name:
            # SEGUE_WRITER_MODEL may be set for good, and must not get in the way of `--writer none`.
            name, writer_model = name.lower(), None if name.lower() == "none" else writer_model
        return command(writer_options=WriterOptions(name, writer_model), **arguments)

    return with_writer
