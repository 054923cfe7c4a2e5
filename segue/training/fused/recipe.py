"""A recipe: all that decides a trained model, but for the seed."""

from pathlib import Path

import msgspec

from segue.methods.fused.features import VIEW_LENGTHS
from segue.schemas import BadOptions

RECIPES = Path(__file__).with_name("recipes")


class Talk(msgspec.Struct, forbid_unknown_fields=True):
    """A corpus of labelled transcripts."""

    share: float
    """How often it is drawn, relative to the other sources."""
    documents: int | None = None
    """Use only so many, to save embedding time."""
    degraded: int = 0
    """So many excerpts are also read as bare words, most as a wall of text, and some with word errors."""
    splices: int = 0
    """So many bulletins are spliced from its topics."""


class Articles(msgspec.Struct, forbid_unknown_fields=True):
    """A file of articles, made into bulletins."""

    language: str
    share: float
    bulletins: int
    degraded: int = 0
    articles: int | None = None


class Recipe(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    encoder: str
    revision: str | None = None
    static: bool = False
    """Distil the encoder into static token vectors, and serve with those."""
    parent: str | None = None
    """A shipped model or a folder, whose weights training starts from."""
    languages: list[str] | None = None
    corpora: dict[str, Talk]
    articles: dict[str, Articles] = {}
    splice_share: float = 0.0
    dev: list[str]
    """The corpora, or files of articles, whose dev splits choose the thresholds."""
    dev_documents: dict[str, int] = {}
    """For some of them: use only the first so many documents, to save embedding time."""
    wall_documents: dict[str, int] = {}
    """For some of them: so many, read as walls of text, fit what logits gain in one."""
    cue_documents: int = 45
    """A cue must occur in so many documents, or it would be memorised."""
    cue_corpora: int = 7
    """A cue that recurs in fewer corpora than this belongs to a show. Half the time, those are hidden."""
    segment_encoder_steps: int = 300
    steps: int = 2500
    learning_rate: float = 0.005
    weight_decay: float = 0.15
    cue_decay: float = 4.0
    meaning_decay: float = 1.5
    """These two layers can learn a transcript by heart. Under a strong decay, only what recurs stays."""
    dropout: float = 0.3
    cue_dropout: float = 0.2
    cueless_share: float = 0.0
    """The share of stretches that are shown with no cues at all."""
    lookahead: int = VIEW_LENGTHS[-1]
    screen: float | None = None
    without: list[str] = []
    """For ablations: any of background, lstm, mig, links, cues, meaning, pauses and speakers."""


def read_recipe(name: str) -> Recipe:
    """A shipped recipe by name, or a TOML file."""
    path = RECIPES / f"{name}.toml" if (RECIPES / f"{name}.toml").is_file() else Path(name)
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"), type=Recipe)
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise BadOptions(f"cannot read the recipe {name}: {error}") from error
