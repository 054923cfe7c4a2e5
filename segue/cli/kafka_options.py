"""The flags, `SEGUE_*` variables and settings file of the commands that reach Kafka."""

import logging
import tomllib
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from segue.stream import topics
from segue.stream.connection import Connection, Mechanism

Command = Callable[..., Any]
Flags = Mapping[str, Mapping[str, Any]]

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_CONNECTION: Flags = {
    "--tls": {"is_flag": True, "help": "Connect with TLS. Any TLS file implies it."},
    "--tls-ca": {"type": _FILE, "help": "PEM certificates to trust, in place of the system's."},
    "--tls-cert": {"type": _FILE, "help": "A PEM client certificate."},
    "--tls-key": {"type": _FILE, "help": "The client certificate's PEM key."},
    "--sasl-mechanism": {"type": click.Choice(get_args(Mechanism), case_sensitive=False)},
    "--sasl-username": {"metavar": "NAME", "help": "The user, or the OAuth client id."},
    "--sasl-password": {"metavar": "SECRET", "help": "Better set as SEGUE_SASL_PASSWORD, or in --config."},
    "--oauth-token-file": {"type": _FILE, "help": "OAUTHBEARER: a file that holds the current token."},
    "--oauth-token-url": {"metavar": "URL", "help": "OAUTHBEARER: a client-credentials token endpoint."},
    "--oauth-scope": {"metavar": "SCOPE", "help": "OAUTHBEARER: the scope to ask for."},
}
_TOPICS: Flags = {
    "--input": {"default": topics.INPUT, "metavar": "TOPIC", "help": "The topic of input events."},
    "--boundaries": {"default": topics.BOUNDARIES, "metavar": "TOPIC", "help": "The topic of boundaries."},
    "--segments": {"default": topics.SEGMENTS, "metavar": "TOPIC", "help": "The topic of segments."},
}


def with_flags(flags: Flags) -> Callable[[Command], Command]:
    """Give a command flags, each of which can also be set as `SEGUE_<NAME>`."""

    def decorate(command: Command) -> Command:
        for flag, settings in reversed(list(flags.items())):
            variable = f"SEGUE_{argument_name(flag).upper()}"
            command = click.option(flag, envvar=variable, **settings)(command)
        return command

    return decorate


def argument_name(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")


def topic_options(*names: str) -> Callable[[Command], Command]:
    """Give a command some of `--input`, `--boundaries` and `--segments`."""
    return with_flags({f"--{name}": _TOPICS[f"--{name}"] for name in names})


def kafka_options(optional: bool = False) -> Callable[[Command], Command]:
    """Give a command the connection flags and `--config`. It receives one argument, `connection`.

    With `optional`, that is None unless `--bootstrap` is given.
    """
    default = None if optional else Connection.bootstrap
    flags = {
        "--bootstrap": {"default": default, "metavar": "HOST:PORT", "help": "Kafka brokers."},
        **_CONNECTION,
    }
    config = {
        "type": _FILE,
        "is_eager": True,
        "expose_value": False,
        "callback": _read_config,
        "help": "A TOML file of settings, named as the flags are. Flags and SEGUE_* variables override it.",
    }

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_connection(**arguments: Any) -> Any:
            # aiokafka logs each retry as an error. What it cannot retry is raised, and printed once.
            logging.getLogger("aiokafka").addHandler(logging.NullHandler())
            values = {argument_name(flag): arguments.pop(argument_name(flag)) for flag in flags}
            connection = None if values["bootstrap"] is None else Connection(**values)
            return command(connection=connection, **arguments)

        return with_flags({"--config": config, **flags})(with_connection)

    return decorate


def _read_config(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise click.BadParameter(f"{path} is not TOML in UTF-8: {error}") from error
    from segue.cli.serve import serve

    # One file serves all the commands, so the worker's settings are known to each of them.
    names = {
        argument_name(flag): option.name
        for option in (*serve.params, *context.command.params)
        for flag in option.opts
        if flag.startswith("--") and option.expose_value
    }
    defaults = {}
    for key, value in settings.items():
        name = names.get(argument_name(key.lower()))
        if name is None or isinstance(value, dict | list):
            raise click.BadParameter(f"{path}: `{key}` is not a setting with a single value")
        # As text, a value gets the same checks as a flag's.
        defaults[name] = str(value)
    context.default_map = defaults
