"""The plain titles of segments that are no topic."""

import re

_INTRODUCED = re.compile(r"(?i)\b(?:i['’]m|i am|name is|name['’]s|je suis|ich bin|soy|sono) (\w+)")
_ORDER = ("opening", "preview", "advert", "aside", "closing")
_NAMES = {
    "en": ("Welcome", "Coming up", "Advert", "Aside", "Closing"),
    "fr": ("Bienvenue", "À suivre", "Publicité", "Aparté", "Conclusion"),
    "de": ("Begrüßung", "Vorschau", "Werbung", "Am Rande", "Abschluss"),
    "es": ("Bienvenida", "A continuación", "Publicidad", "Inciso", "Despedida"),
    "it": ("Benvenuto", "In arrivo", "Pubblicità", "Digressione", "Saluti"),
}
LANGUAGES = tuple(_NAMES)


def plain_title(kind: str, language: str, subject: str, speech: str) -> str:
    """In one of `LANGUAGES`. A preview and an aside also name their subject, unless that is who speaks."""
    name = _NAMES[language][_ORDER.index(kind)]
    if {word.lower() for word in _INTRODUCED.findall(speech)} & set(re.findall(r"\w{3,}", subject.lower())):
        return name
    return f"{name}: {subject}" if subject and kind in ("preview", "aside") else name
