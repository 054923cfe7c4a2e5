"""Titles and summaries from the engine's excerpts: embedded, or through an LLM's API."""

from typing import Any

from msgspec.structs import replace

from segue.engine.options import Options
from segue.library import Engine
from segue.schemas import BadOptions
from segue.writer.core import Writer, current, summarised
from segue.writer.options import WriterOptions

__all__ = ["Writer", "WriterOptions", "current", "file_engine", "open_writer", "summarised"]


def open_writer(options: WriterOptions) -> Writer | None:
    """None for `none`. The first use on a machine downloads and converts models."""
    if options.url is None:
        return Writer() if options.enabled else None
    # The API's client takes a second to import.
    from segue.writer.chat import Chat
    from segue.writer.headline import Headlines

    return Writer(Headlines(Chat(options.url, options.model)))


def file_engine(options: Options, writer: WriterOptions, **outputs: Any) -> Engine:
    """An engine for finished transcripts, which alone can have `--method llm`. `outputs` are `Engine`'s."""
    if options.method != "llm":
        return Engine(options, **outputs)
    if writer.url is None:
        raise BadOptions("--method llm needs --writer URL")
    if options.delay is not None:
        raise BadOptions("--method llm reads the whole transcript, so it takes no --delay")
    from segue.writer.chat import Chat
    from segue.writer.llm_scorer import LlmScorer

    scorer = LlmScorer(Chat(writer.url, writer.model))
    return Engine(replace(options, offline=True), load=lambda _: scorer, **outputs | {"hints": False})
