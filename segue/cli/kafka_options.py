"""The flags, `SEGUE_*` variables and settings file of the commands that reach Kafka."""

import logging
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import click

from segue.cli.flags import FILE, Command, Decorator, fields, flags, gathered
from segue.engine import Options
from segue.stream.connection import Connection
from segue.stream.settings import Monitoring, Settings

# One file serves all the commands, so each knows the others' keys.
_KEYS = {field.key for schema in (Connection, Settings, Monitoring, Options) for field in fields(schema)}
_KEYS |= {"writer", "writer-model"}


def topic_options(*names: str) -> Decorator:
    """Give a command some of `--input`, `--boundaries`, `--segments` and `--summaries`."""
    return flags(Settings, names)


def settings_options(names: Collection[str] | None = None) -> Decorator:
    """Give a command the flags of `Settings`, or some of them. It receives one argument, `settings`."""
    return gathered("settings", Settings, lambda **values: Settings(**values).checked(), names)


def kafka_options(optional: bool = False) -> Decorator:
    """Give a command the connection flags and `--config`. It receives one argument, `connection`.

    With `optional`, that is None unless `--bootstrap` is given.
    """
    connection = gathered(
        "connection", Connection, _connection, None, {"bootstrap": {"default": None}} if optional else {}
    )
    config = click.option(
        "--config",
        envvar="SEGUE_CONFIG",
        type=FILE,
        is_eager=True,
        expose_value=False,
        callback=_read_config,
        help="A TOML file of settings, named as the flags are. Flags and SEGUE_* variables override it.",
    )

    def decorate(command: Command) -> Command:
        return config(connection(command))

    return decorate


def _connection(**values: Any) -> Connection | None:
    # aiokafka logs each retry as an error. What it cannot retry is raised, and printed once.
    logging.getLogger("aiokafka").addHandler(logging.NullHandler())
    return None if values["bootstrap"] is None else Connection(**values)


def _read_config(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise click.BadParameter(f"{path} is not TOML in UTF-8: {error}") from error
    own = {
        flag.removeprefix("--"): str(option.name)
        for option in context.command.params
        for flag in option.opts
        if flag.startswith("--") and option.expose_value
    }
    defaults = {}
    for written, value in settings.items():
        key = written.lower().replace("_", "-")
        if key == "glossary" and isinstance(value, list):
            value = "\n".join(map(str, value))
        if (key not in own and key not in _KEYS) or isinstance(value, dict | list):
            raise click.BadParameter(f"{path}: `{written}` is not a setting with a single value")
        if key in own:
            # As text, a value gets the same checks as a flag's.
            defaults[own[key]] = str(value)
    context.default_map = defaults
