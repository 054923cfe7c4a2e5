"""`segue plot`."""

from pathlib import Path

import click
from msgspec.structs import replace

from segue.cli.options import engine_options
from segue.cli.sources import SOURCE, read_sources, source_options
from segue.corpora.documents import Document, Line, read_records
from segue.engine import Options
from segue.library import Engine
from segue.schemas import BadEvent, BadOptions, Boundary, Score, Speech, Start
from segue.schemas.words import split_words


@click.command()
@click.argument("file", type=SOURCE)
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The picture to write: .png, .svg or .pdf.",
)
@click.option("--stream", help="The stream to draw, if the file holds several. [default: the first]")
@click.option(
    "--activations", is_flag=True, help="bilstm: also draw the word vectors and both LSTMs' outputs."
)
@source_options
@engine_options(offline=True)
def plot(
    file: Path,
    out: Path,
    stream: str | None,
    activations: bool,
    source_format: str | None,
    whisper: str,
    options: Options,
) -> None:
    """Draw FILE's score at each gap, with the boundaries found, and those labelled if it has labels."""
    from segue.evaluation.plots import Curve, plot_scores
    from segue.methods import bilstm

    if activations and options.method != "bilstm":
        raise BadOptions("--activations needs --method bilstm")
    events = [
        event for batch in read_sources([file], source_format, whisper, options.language) for event in batch
    ]
    speech = [event for event in events if isinstance(event, Speech) and event.final]
    name = stream or next((event.stream for event in speech), None)
    engine = Engine(options, scores=True)
    outputs = engine.process(event for event in events if event.stream == name) + engine.finish()
    # A stream id may be used again, with offsets that start again: draw its first use.
    outputs = [output for output in outputs if output.session == outputs[0].session]
    scores = [output for output in outputs if isinstance(output, Score)]
    if not scores:
        raise BadEvent(f"{file} has too little speech to plot" + (f" in stream '{stream}'" if stream else ""))
    found = [output.offset for output in outputs if isinstance(output, Boundary)]
    alone = all(event.stream == name for event in speech)
    curve = Curve(f"{name}: {options.method}", scores, found, _labelled(file) if alone else [])
    words = [word for event in speech if event.stream == name for word in split_words(event.text)]
    language = next(
        (event.language for event in events if isinstance(event, Start) and event.stream == name), None
    )
    model = (
        bilstm.load(replace(options, language=language or options.language)).model if activations else None
    )
    plot_scores(curve, out, None if model is None else (model, words))


def _labelled(file: Path) -> list[int]:
    """The boundaries of a transcript in the corpus layout. Files of other kinds have none."""
    try:
        document = Document(file.name, list(read_records(file, Line)) if file.is_file() else [])
    except BadEvent:
        return []
    offsets = document.offsets()
    return [offsets[line] for line in document.boundaries()]
