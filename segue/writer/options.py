"""Who writes titles and summaries."""

from urllib.parse import urlsplit

from msgspec import Struct

from segue.schemas import BadOptions


class WriterOptions(Struct, frozen=True):
    name: str = "embedded"
    """`embedded`, `none`, or the base URL of an OpenAI-compatible API."""
    model: str | None = None
    """The API's name for the model. With none, the API must have just one."""

    def __post_init__(self) -> None:
        if self.url is None:
            if self.model is not None:
                raise BadOptions("--writer-model names an API's model, so it needs --writer URL")
            return
        # No message repeats the URL, which may hold a secret.
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise BadOptions("--writer is embedded, none, or a URL such as http://localhost:11434/v1")
        if "@" in parts.netloc:
            raise BadOptions("give the writer's key in SEGUE_WRITER_KEY, and not in its URL")

    @property
    def enabled(self) -> bool:
        return self.name != "none"

    @property
    def url(self) -> str | None:
        return None if self.name in ("embedded", "none") else self.name
