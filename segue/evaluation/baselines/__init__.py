"""The baselines of the two papers, and ruptures' KernelCPD. All are offline, and none is told a topic count.

A baseline gives each document's boundaries as word offsets. It may learn from `train`, but never from the
labels of the documents that it segments.
"""

from importlib import import_module
from typing import NamedTuple

from segue.corpora.documents import Document
from segue.schemas.errors import needs_extra


class Baseline(NamedTuple):
    """Named and not imported, so that listing the baselines costs nothing."""

    module: str
    function: str

    def __call__(
        self,
        documents: list[Document],
        *,
        language_model: str | None = None,
        train: list[Document] | None = None,
    ) -> list[list[int]]:
        from segue.evaluation.baselines.blocks import Task

        with needs_extra("eval"):
            segment = getattr(import_module(f"{__name__}.{self.module}"), self.function)
        found: list[list[int]] = segment(Task(documents, train, language_model))
        return found


BASELINES = {
    "none": Baseline("blind", "nothing"),
    "random": Baseline("blind", "at_random"),
    "even": Baseline("blind", "evenly"),
    "texttiling": Baseline("lexical", "text_tilings"),
    "c99": Baseline("c99", "on_words"),
    "c99-lsa": Baseline("c99", "on_lsa"),
    "topictiling": Baseline("lexical", "topic_tiling"),
    "texttiling-bert": Baseline("embedded", "bert_tiling"),
    "dialogpt": Baseline("causal_lm", "highest_losses"),
    "kernelcpd": Baseline("changepoints", "change_points"),
}
