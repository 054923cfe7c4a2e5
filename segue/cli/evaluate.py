"""`segue eval`."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click
import msgspec
from click.core import ParameterSource
from msgspec.structs import replace
from tqdm import tqdm

from segue.cli.options import engine_options
from segue.corpora.articles import read_labelled
from segue.corpora.documents import KNOWN_CORPORA, Document
from segue.corpora.feeds import FEEDS
from segue.engine import Options
from segue.evaluation import live_features, report
from segue.evaluation.baselines import BASELINES
from segue.evaluation.live import Result, options_for, run_live
from segue.evaluation.metrics import tally
from segue.schemas import InputEvent

DELAYS = (5, 10, 20, 40, 80)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

Run = tuple[str, Options, Callable[[Document], list[InputEvent]]]


@click.command("eval")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--split", default="dev", help="The subfolder of each corpus.")
@click.option(
    "--documents", "limit", type=click.IntRange(1), help="Use only the first so many of each corpus."
)
@click.option(
    "--baseline",
    "baselines",
    multiple=True,
    type=click.Choice(list(BASELINES), case_sensitive=False),
    help="Also run this baseline; repeatable.",
)
@click.option("--language-model", metavar="NAME|PATH", help="The causal LM of the DialoGPT-style baseline.")
@click.option("--feeds", is_flag=True, help="Also run on degraded feeds, and with no profile given.")
@click.option(
    "--delay-curve",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Run from 5 s to offline, and plot that to this image.",
)
@click.option("--calibration", is_flag=True, help="Show how often each band of confidence is right.")
@click.option("--titles", is_flag=True, help="Measure titles against the corpus's.")
@click.option("--hints", is_flag=True, help="Measure how many boundaries are hinted early.")
@click.option("--agendas", is_flag=True, help="Measure the following of agendas made from the titles.")
@click.option("--sections", is_flag=True, help="Measure sections against sub-topics.")
@click.option(
    "--returns", type=_FILE, metavar="LABELS", help="Measure returns to a story against these labels."
)
@click.option(
    "--day", type=_FILE, metavar="ARTICLES", help="With --returns: play a day of these articles first."
)
@click.option("--json", "as_json", is_flag=True, help="Print the rows as JSON Lines.")
@engine_options(offline=True)
def evaluate(
    paths: tuple[Path, ...],
    split: str,
    limit: int | None,
    baselines: tuple[str, ...],
    language_model: str | None,
    feeds: bool,
    delay_curve: Path | None,
    calibration: bool,
    titles: bool,
    hints: bool,
    agendas: bool,
    sections: bool,
    returns: Path | None,
    day: Path | None,
    as_json: bool,
    options: Options,
) -> None:
    """Measure accuracy through the live path.

    Each of PATHS is a corpus folder, a folder of corpora, or a file of articles to concatenate.
    """
    if delay_curve:
        from segue.evaluation.delay_plot import plot_delays
    profile_given = click.get_current_context().get_parameter_source("profile") is not ParameterSource.DEFAULT
    rows: list[report.Row] = []
    main_results: list[Result] = []
    appendices, corpora = [], []
    for path in tqdm(list(_corpora(paths, split)), "evaluating", unit="corpus", disable=None, leave=False):
        name = path.resolve().name.partition(".")[0]
        documents = read_labelled(path, split)[:limit]
        if documents[0].profile == "auto":
            documents = [replace(document, profile=options.profile) for document in documents]
        own = options_for(documents[0], options)
        own = replace(own, profile=options.profile) if profile_given else own
        corpora.append((name, documents, own))
        for number, (run, settings, feed) in enumerate(_runs(own, feeds, delay_curve is not None)):
            results = run_live(documents, settings, feed)
            rows.append(report.live_row(name, run, results))
            main_results += [] if number else results
        for baseline in baselines:
            train = read_labelled(path, "train") if path.is_file() or (path / "train").is_dir() else None
            found = BASELINES[baseline](documents, language_model=language_model, train=train)
            rows.append(report.row(name, baseline, list(map(tally, documents, found))))
        if titles and any(line.title for document in documents for line in document.lines):
            from segue.evaluation.titles import report as title_report

            appendices.append(f"Titles of {name}\n\n{title_report(documents)}")
    wanted = {
        live_features.hints_table: hints,
        live_features.agendas_table: agendas,
        live_features.sections_table: sections,
    }
    appendices += [table(corpora) for table, asked in wanted.items() if asked]
    if returns:
        appendices.append(live_features.returns_table(corpora, returns, day))
    if calibration:
        appendices.append(report.calibration_table(main_results, options.granularity == "fine"))
    if delay_curve:
        plot_delays([row for row in rows if row.run == "offline" or row.run.endswith(" s")], delay_curve)
    click.echo(msgspec.json.Encoder().encode_lines(rows).decode().rstrip() if as_json else report.table(rows))
    for appendix in appendices:
        click.echo(f"\n{appendix}", err=as_json)


def _corpora(paths: Sequence[Path], split: str) -> Iterator[Path]:
    for path in paths:
        inside = sorted(folder.parent for folder in path.glob(f"*/{split}") if folder.is_dir())
        yield from [folder for folder in inside if folder.name in KNOWN_CORPORA] or inside or [path]


def _runs(options: Options, feeds: bool, delays: bool) -> Iterator[Run]:
    yield options.method if options.model == "default" else Path(options.model).name, options, Document.events
    if feeds:
        yield from ((name, options, feed) for name, feed in FEEDS.items())
        yield "auto profile", replace(options, profile="auto"), Document.events
    if delays:
        yield from (
            (f"{delay} s", replace(options, delay=delay, offline=False), Document.events) for delay in DELAYS
        )
        yield "offline", replace(options, delay=None, offline=True), Document.events
