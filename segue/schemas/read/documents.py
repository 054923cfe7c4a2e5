"""Word files and web pages, as the plain text that they show."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from lxml import etree, html

from segue.schemas.errors import BadEvent
from segue.schemas.read.source import printable

_FURNITURE = ("head", "script", "style", "nav", "header", "footer", "aside", "form", "svg", "noscript", "h1")
_WRAPPERS = ("ins", "moveTo", "sdt", "sdtContent", "smartTag")
_INLINE = re.compile("a|abbr|b|code|em|font|i|mark|s|small|span|strong|sub|sup|u")
# A Word file's XML is many times the size of its text, but the parser holds it many times over again.
MAX_UNPACKED_BYTES = 128 << 20
# python-docx fails in these ways on a part that is missing or is not what it should be.
_UNREADABLE = (KeyError, ValueError, AttributeError, TypeError, RuntimeError)


def docx_text(data: bytes, limit: int) -> str:
    import docx
    from docx.opc.exceptions import OpcError

    limit = min(limit, MAX_UNPACKED_BYTES)
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            if not any(name.startswith("word/") for name in archive.namelist()):
                raise BadEvent(_what_archive_holds(archive.namelist()))
            if sum(member.file_size for member in archive.infolist()) > limit:
                raise BadEvent(f"it unpacks to more than {limit >> 20} MiB")
        document = docx.Document(BytesIO(data))
        # python-docx passes over text that an editor added with changes tracked, or that is in a form.
        etree.strip_tags(document.element, *(f"{{*}}{tag}" for tag in _WRAPPERS))
        return "\n".join(_docx_lines(document))
    except (zipfile.BadZipFile, zlib.error, OpcError, etree.LxmlError, EOFError, *_UNREADABLE) as error:
        raise BadEvent("this seems to be a damaged Word file or ZIP archive: export it again") from error


def _docx_lines(container: Any) -> Iterator[str]:
    from docx.table import Table

    for block in container.iter_inner_content():
        if isinstance(block, Table):
            for row in block.rows:
                yield "\t".join(" ".join(cell.text.split()) for cell in row.cells)
        else:
            heading = (block.paragraph_format.element.style or "").startswith(
                ("Title", "Subtitle", "Heading")
            )
            yield f"{'# ' * heading}{block.text}\n"


def _what_archive_holds(names: list[str]) -> str:
    if any(name.startswith("xl/") for name in names):
        return "this seems to be an Excel workbook: save the sheet as CSV"
    if "content.xml" in names or any(name.startswith("ppt/") for name in names):
        return "this seems to be an office document: save it as .docx, CSV or plain text"
    return "this seems to be a ZIP archive: unpack it, and give the transcripts in it"


def html_text(markup: str) -> str:
    """A page's text. `cite` is a speaker, as in Podcasting 2.0's transcripts."""
    try:
        page = html.document_fromstring(
            markup.encode(), html.HTMLParser(encoding="utf-8", remove_comments=True)
        )
    except etree.LxmlError:
        return ""
    etree.strip_elements(page, *_FURNITURE, with_tail=False)
    for element in page.iter("*"):
        keep_lines = element.tag == "pre"
        text, tail = (element.text or "", re.sub(r"\s+", " ", element.tail or ""))
        text = text if keep_lines else re.sub(r"\s+", " ", text)
        edge = "" if _INLINE.fullmatch(element.tag) else "\t" if element.tag in ("td", "th") else "\n"
        if element.tag == "cite" and not element.text_content().rstrip().endswith(":"):
            tail = f":{tail}" if tail.strip() != ":" and not tail.startswith(":") else tail
        if element.tag in ("cite", "time"):
            edge = " "
        opening = "\n# " if element.tag in ("h2", "h3") else "\n" if element.tag == "cite" else edge
        element.text = printable(opening + text.replace("\f", " "))
        element.tail = printable(("" if tail.startswith(":") else edge) + tail)
    return str(page.text_content())
