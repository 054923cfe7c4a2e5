"""Derives a setting's flag, `SEGUE_*` variable and TOML key from its field in a class of settings.

A field's `Meta` gives the help (`description`) and the placeholder (`title`). The class checks the ranges.
"""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import wraps
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import click
import msgspec

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class Field(NamedTuple):
    name: str
    key: str
    """In a TOML file. The flag has `--` before it."""
    type: Any
    default: Any


def fields(schema: type[Any]) -> list[Field]:
    if not dataclasses.is_dataclass(schema):
        found = [(own.name, own.encode_name, own.type, own.default) for own in msgspec.structs.fields(schema)]
    else:
        found = [(own.name, own.name, own.type, own.default) for own in dataclasses.fields(schema)]
    return [Field(name, key.replace("_", "-"), kind, default) for name, key, kind, default in found]


def flags(
    schema: type, names: Collection[str] | None = None, extras: Mapping[str, Mapping[str, Any]] | None = None
) -> Decorator:
    """Give a command some of a schema's fields, as arguments. `extras` override what click is told."""

    def decorate(command: Command) -> Command:
        for field in reversed(fields(schema)):
            if names is None or field.name in names:
                command = _option(field, (extras or {}).get(field.name, {}))(command)
        return command

    return decorate


def gathered(
    argument: str,
    schema: type,
    build: Callable[..., Any],
    names: Collection[str] | None = None,
    extras: Mapping[str, Mapping[str, Any]] | None = None,
) -> Decorator:
    """As `flags`, but the command gets one argument: what `build` makes of the fields."""
    own = [field.name for field in fields(schema) if names is None or field.name in names]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gather(**arguments: Any) -> Any:
            values = {name: arguments.pop(name) for name in own}
            return command(**arguments, **{argument: build(**values)})

        return flags(schema, own, extras)(gather)

    return decorate


def _option(field: Field, extra: Mapping[str, Any]) -> Decorator:
    parts = list(_parts(field.type))
    metas = [part for part in parts if isinstance(part, msgspec.Meta)]
    kind = next(part for part in parts if part is not NoneType and not isinstance(part, msgspec.Meta))
    flag = f"--{field.key}"
    settings: dict[str, Any] = {
        "envvar": f"SEGUE_{field.key.replace('-', '_').upper()}",
        "default": field.default,
        "help": next((meta.description for meta in metas if meta.description), None),
        "metavar": next((meta.title for meta in metas if meta.title), None),
        "type": FILE if kind is Path else kind,
    }
    if get_origin(kind) is Literal:
        settings["type"] = click.Choice(get_args(kind), case_sensitive=False)
    elif kind is bool:
        flag += "" if field.default is False else f"/--no-{field.key}"
        settings["is_flag"] = True
    elif kind is float and NoneType in parts and field.default is not None:
        settings |= {"type": _number_or_off, "metavar": f"{settings['metavar']}|off"}
    elif bare := next((meta.extra["bare"] for meta in metas if meta.extra), None):
        settings |= {
            "type": _switch(bare),
            "is_flag": False,
            "flag_value": bare,
            "metavar": f"[{settings['metavar']}]",
        }
        del settings["default"]
    return click.option(flag, field.name, **settings | dict(extra))


def _parts(annotation: Any) -> Iterator[Any]:
    """The types and the `Meta`s in an annotation."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        for argument in get_args(annotation):
            yield from _parts(argument)
    else:
        yield annotation


def _number_or_off(value: str | float) -> float | None:
    return None if str(value).lower() == "off" else float(value)


def _switch(bare: str) -> Callable[[str], str | None]:
    """A variable or a TOML key turns such a setting on with `true`, or gives its value."""

    def name(value: str) -> str | None:
        switched = click.BOOL.str_to_bool(value)
        return value if switched is None else bare if switched else None

    return name
