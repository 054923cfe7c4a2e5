"""Notes of sounds, such as `[Music]` and `(door slams)`, which are not speech."""

import re

_SOUND = re.compile(
    r"(?i)music|musi[kq]|música|laugh|applau|chuckl|inaudible|indistinct|unintelligible|cross-?talk|silence"
    r"|noise|rires|risas|\b(?:bang|bark|beep|bleep|blare|buzz|cheer|chime|clap|clatter|click|cough|crash|creak"
    r"|cry|crie|exhale|footstep|gasp|giggle|groan|growl|grunt|gunshot|honk|hum|inhale|knock|murmur|mutter"
    r"|pause|ring|roar|rumble|rustle|scoff|scream|shatter|shout|sigh|siren|slam|sneeze|sniff|sniffle|snore|sob"
    r"|splash|static|throat|thud|thunder|wail|whisper|whistle|yawn|yell)(?:e?s|\w?ing)?\b|\b(?:opens|closes)$"
)
_NOTE = re.compile(
    r"\[[^\[\]]{1,100}\]|[(（]([^()（）]{1,60})[)）]|(?<!\S)\*([^\s*][^*]{0,40})\*(?!\S)|[♪♫♬]"
)
_MARKS = re.compile(r"[\[(（*♪♫♬]")
_SPOKEN_ASIDE = re.compile(
    r"(?i)\d|[?,]|\b(?:i|you|we|it|they|my|our|your|that|this|which|is|are|was|not)\b"
    r"|^(?:and|or|but|so|if|about|like|by|for|at|as|yes|no)\b"
)
_MAX_NOTE_WORDS = 7


def without_sounds(text: str) -> str:
    """Take out the notes, and tidy the white space. An aside in round brackets is speech, and stays."""
    if _MARKS.search(text):
        text = _NOTE.sub(lambda note: " " if _is_note(note) else note[0], text)
    return " ".join(text.split())


def names_a_sound(text: str) -> bool:
    return _SOUND.search(text) is not None


def _is_note(note: re.Match[str]) -> bool:
    if note[2]:
        return names_a_sound(note[2])
    inner = note[1]
    if inner is None:
        return True
    words = inner.split()
    if not words or len(words) > _MAX_NOTE_WORDS:
        return False
    if _SPOKEN_ASIDE.search(inner):
        return names_a_sound(words[0])
    before = note.string[max(0, note.start() - 4) : note.start()].rstrip(' -–"”')
    between_sentences = not before or before[-1] in ".?!…:)]。？！♪"
    described = words[-1].lower().endswith("ing") or (inner.isupper() and len(words) > 1)
    return between_sentences or described or names_a_sound(inner)
