"""XML, parsed so that a damaged end loses nothing before it and no entity reaches outside the file."""

import re
from typing import Any

from lxml import etree

from segue.schemas.errors import BadEvent
from segue.schemas.read.damage import Damage

# The text is already decoded, whatever its declaration says.
_DECLARATION = re.compile(r"\A\s*<\?xml[^<>]*>")
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)")


def parse_xml(text: str, damage: Damage) -> Any:
    parser = etree.XMLParser(
        recover=True, resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(_BARE_AMPERSAND.sub("&amp;", _DECLARATION.sub("", text)).encode(), parser)
    except etree.XMLSyntaxError:
        root = None
    if root is None:
        raise BadEvent("the XML is malformed")
    for error in parser.error_log.filter_from_fatals()[:1]:
        damage.note("the XML is malformed, or cut short", error.line)
    return root


def local_name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2].lower()
