"""Model folders: where they are, and the header that each one's `model.json` starts with."""

from pathlib import Path
from typing import TypeVar

import msgspec

from segue.schemas import BadModel

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent
CONFIG_FILE = "model.json"


class Header(msgspec.Struct, kw_only=True):
    """Each method's configuration extends this."""

    format: int = FORMAT_VERSION
    method: str


Config = TypeVar("Config", bound=Header)


def read_config(folder: Path, method: str, kind: type[Config]) -> Config:
    """Read a folder's `model.json`, which must be of this format version and for `method`."""
    try:
        data = (folder / CONFIG_FILE).read_bytes()
        header = msgspec.json.decode(data, type=Header)
        if header.format != FORMAT_VERSION:
            raise BadModel(
                f"the model in {folder} has format version {header.format}: upgrade Segue to open it"
            )
        if header.method != method:
            raise BadModel(f"the model in {folder} is for --method {header.method}, not {method}")
        return msgspec.json.decode(data, type=kind)
    except OSError as error:
        raise BadModel(f"no model in {folder}: cannot read its {CONFIG_FILE} ({error.strerror})") from error
    except msgspec.DecodeError as error:
        raise BadModel(f"{folder / CONFIG_FILE}: {error}") from error


def write_config(folder: Path, config: Header) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / CONFIG_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(config)) + b"\n")
