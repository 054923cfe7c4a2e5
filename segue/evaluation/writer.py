"""Titles, summaries and kinds against labelled chapters: `python -m segue.evaluation.writer`."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import BinaryIO, NamedTuple

import click
import msgspec

from segue.corpora.chapter_labels import Label, labelled_transcripts
from segue.corpora.documents import KNOWN_CORPORA, Document
from segue.engine import Options
from segue.engine.scorer import Floats
from segue.engine.vectors import unit_length
from segue.library import Engine
from segue.schemas import Break, InputEvent, Segment, Start
from segue.schemas.inputs import Profile
from segue.schemas.summaries import Excerpt, Summary
from segue.writer import Writer

JUDGE = "sentence-transformers/all-mpnet-base-v2"


class Chapter(NamedTuple):
    label: Label
    opened: Segment
    closed: Segment
    excerpt: Excerpt


def chapters(labels: Path, corpora: Path, split: str = "dev") -> Iterator[Chapter]:
    """The labelled chapters as the engine gives them, with a `break` at each boundary and no other cut."""
    engine = Engine(Options(model="fast", threshold=1), excerpts=True)
    for lines, own in labelled_transcripts(labels, corpora, split):
        document = Document(own[0].document, lines)
        edges = {edge for label in own for edge in (label.line, label.end_line)} - {len(lines)}
        edges.update(document.boundaries())
        edges -= {inner for label in own for inner in range((label.line or 0) + 1, label.end_line or 0)}
        events: list[InputEvent] = [Start(stream=document.name, profile=_profile(own[0]))]
        for number, event in enumerate(document.events()):
            events += [Break(stream=document.name), event] if number and number in edges else [event]
        outputs = engine.process(events)
        segments = {(one.index, one.status): one for one in outputs if isinstance(one, Segment)}
        excerpts = {one.index: one for one in outputs if isinstance(one, Excerpt)}
        offsets = document.offsets()
        for label in own:
            start = offsets[label.line or 0]
            index = min(excerpts, key=lambda index: abs(segments[index, "open"].offset - start))
            yield Chapter(label, segments[index, "open"], segments[index, "closed"], excerpts[index])


def _profile(label: Label) -> Profile:
    return KNOWN_CORPORA.get(label.corpus, ("auto", None))[0]


def kinds_table(found: Sequence[Chapter]) -> str:
    rows = [
        "| Segment | Topics that stay | Others caught | Others of the right kind |",
        "| --- | --- | --- | --- |",
    ]
    for status in ("opened", "closed"):
        pairs = [(chapter.label.kind, getattr(chapter, status).kind) for chapter in found]
        stay = fmean(kind == "topic" for label, kind in pairs if label == "topic")
        caught = fmean(kind != "topic" for label, kind in pairs if label != "topic")
        right = fmean(kind == label for label, kind in pairs if label != "topic")
        rows.append(f"| {status} | {stay:.3f} | {caught:.3f} | {right:.3f} |")
    return "\n".join(rows)


def cosine_table(
    topics: Sequence[Chapter], summaries: Sequence[Summary], embed: Callable[[Sequence[str]], Floats]
) -> str:
    titles, gists = (
        unit_length(embed([getattr(one.label, name) for one in topics])) for name in ("title", "summary")
    )
    news = [_profile(one.label) == "news" for one in topics]
    rows = [
        f"| Cosine to the label | News ({sum(news)}) | Talk ({news.count(False)}) |",
        "| --- | --- | --- |",
    ]
    for name, texts, wanted in (
        ("Quick title, open", [one.opened.title for one in topics], titles),
        ("Quick title, closed", [one.closed.title for one in topics], titles),
        ("Written title", [one.title for one in summaries], titles),
        ("Summary", [one.summary for one in summaries], gists),
    ):
        cosines = (unit_length(embed(texts)) * wanted).sum(axis=1).tolist()
        means = (
            fmean(one for one, kind in zip(cosines, news, strict=True) if kind == side)
            for side in (True, False)
        )
        rows.append(f"| {name} | {' | '.join(f'{mean:.3f}' for mean in means)} |")
    return "\n".join(rows)


@click.command()
@click.argument("labels", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--save", type=click.File("wb"), help="Write each topic's label, excerpt and summary, to read them."
)
@click.option("--every", type=click.IntRange(1), default=1, help="Write only every Nth topic.")
def main(labels: Path, corpora: Path, every: int, save: BinaryIO | None) -> None:
    """Measure the embedded writer and the kinds on LABELS, chapters of the dev splits in CORPORA."""
    from segue.models.torch_encoder import Pretrained

    found, writer = list(chapters(labels, corpora)), Writer()
    topics = [chapter for chapter in found if chapter.label.kind == "topic"][every - 1 :: every]
    began = time.process_time()
    summaries = writer.write([chapter.excerpt for chapter in topics])
    seconds = (time.process_time() - began) / len(topics)
    if save is not None:
        rows = [(one.label, one.excerpt, summary) for one, summary in zip(topics, summaries, strict=True)]
        save.write(msgspec.json.Encoder().encode_lines(rows))
    click.echo(f"{kinds_table(found)}\n\n{cosine_table(topics, summaries, Pretrained(JUDGE).embed)}")
    click.echo(f"\n{seconds:.2f} CPU-seconds a chapter")


if __name__ == "__main__":
    main()
