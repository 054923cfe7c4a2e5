"""The engine's options, as flags and `SEGUE_*` variables that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, get_args

import click

from segue.engine.options import Method, Options
from segue.schemas.inputs import Granularity, Profile

Command = Callable[..., Any]


def _choice(*values: str) -> click.Choice[str]:
    return click.Choice(values, case_sensitive=False)


_FLAGS: dict[str, dict[str, Any]] = {
    "--profile": {"type": _choice(*get_args(Profile)), "default": "auto", "help": "The kind of speech."},
    "--method": {"type": _choice(*get_args(Method)), "default": "fused", "help": "How gaps are scored."},
    "--model": {"default": "default", "metavar": "default|fast|multilingual|PATH", "help": "The model."},
    "--language": {"metavar": "CODE", "help": "The language of the speech, such as fr. It picks the model."},
    "--granularity": {
        "type": _choice(*get_args(Granularity)),
        "default": "normal",
        "help": "Fewer or more chapters.",
    },
    "--delay": {
        "type": float,
        "metavar": "SECONDS",
        "help": "The longest wait for a decision. [default: 20 for news, else 40]",
    },
    "--shortest": {"type": float, "metavar": "SECONDS", "help": "The shortest chapter."},
    "--longest": {"type": float, "metavar": "SECONDS", "help": "The longest chapter."},
    "--threshold": {"type": float, "help": "The least confidence of a boundary, in place of the model's."},
    "--adapt/--no-adapt": {
        "default": None,
        "help": "Learn from each stream as it runs. [default: by method]",
    },
    "--encoder": {"metavar": "NAME|PATH", "help": "m3seg: a Hugging Face encoder."},
    "--pooling": {"type": _choice("mean", "max", "cls", "sentence"), "help": "m3seg: how tokens are pooled."},
    "--variant": {"help": "bilstm, m3seg: a variant of the method."},
    "--device": {"type": _choice("cpu", "cuda"), "default": "cpu", "help": "Where the encoder runs."},
}
_OFFLINE = {"--offline": {"is_flag": True, "help": "Decide with no limit on the delay."}}


def engine_options(offline: bool = False) -> Callable[[Command], Command]:
    """Give a command the engine's flags. It receives them as one argument, `options`."""
    flags = _FLAGS | _OFFLINE if offline else _FLAGS
    names = {flag: flag.partition("/")[0].removeprefix("--") for flag in flags}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**arguments: Any) -> Any:
            options = Options(**{name: arguments.pop(name) for name in names.values()}).checked()
            return command(options=options, **arguments)

        decorated: Command = with_options
        for flag, settings in reversed(flags.items()):
            decorated = click.option(flag, envvar=f"SEGUE_{names[flag].upper()}", **settings)(decorated)
        return decorated

    return decorate
