"""What a user chooses of a BiLSTM's training."""

from typing import NamedTuple

from segue.methods.bilstm.model import Head

ROUNDS = 30
# Spoken stories seldom open with a news agency's lead, so the network must not lean on one.
MIDWAY = 0.4


class Recipe(NamedTuple):
    language: str
    vectors: str | None = None
    """A word2vec or fastText file, `skipgram`, or a Hugging Face encoder. None picks a MiniLM."""
    heads: tuple[Head, ...] = ("fsig",)
    rounds: int = ROUNDS
    midway: float = MIDWAY
    """The share of a sample's articles that start at a random sentence."""
    seed: int = 0
    device: str = "cpu"
    bf16: bool = False
