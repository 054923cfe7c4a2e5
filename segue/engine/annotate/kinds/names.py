"""The plain titles of segments that are no topic."""

_ORDER = ("opening", "preview", "advert", "aside", "closing")
_NAMES = {
    "en": ("Welcome", "Coming up", "Advert", "Aside", "Closing"),
    "fr": ("Bienvenue", "À suivre", "Publicité", "Aparté", "Conclusion"),
    "de": ("Begrüßung", "Vorschau", "Werbung", "Am Rande", "Abschluss"),
    "es": ("Bienvenida", "A continuación", "Publicidad", "Inciso", "Despedida"),
    "it": ("Benvenuto", "In arrivo", "Pubblicità", "Digressione", "Saluti"),
}
LANGUAGES = tuple(_NAMES)


def plain_title(kind: str, language: str, subject: str) -> str:
    """`language` is one of `LANGUAGES`. A preview and an aside also name their subject, if they have one."""
    name = _NAMES[language][_ORDER.index(kind)]
    return f"{name}: {subject}" if subject and kind in ("preview", "aside") else name
