"""The part of `segue train` that is for `--method bilstm`."""

from pathlib import Path

import click

from segue.cli.flags import Command
from segue.methods.bilstm.model import Head
from segue.schemas import BadOptions
from segue.schemas.errors import needs_extra
from segue.training.bilstm.recipe import MIDWAY, ROUNDS, Recipe

_OPTIONS = [
    click.option(
        "--articles",
        type=click.Path(exists=True, path_type=Path),
        help="bilstm: a folder of .txt files, one article each, or .jsonl with a `text` on each line.",
    ),
    click.option(
        "--also",
        type=click.Path(exists=True, path_type=Path),
        help="bilstm: articles in another language, to train on too. They help when the others are few.",
    ),
    click.option(
        "--midway",
        type=click.FloatRange(0, 1),
        default=MIDWAY,
        help="bilstm: the share of articles that training starts past their lead. The paper's is 0.",
    ),
    click.option(
        "--vectors",
        metavar="FILE|NAME|skipgram",
        help="bilstm: word2vec or fastText vectors, a Hugging Face encoder to derive them from, or skipgram "
        "to learn them from the articles. [default: a MiniLM]",
    ),
    click.option(
        "--head",
        "heads",
        type=click.Choice(["fsig", "smin"], case_sensitive=False),
        multiple=True,
        default=["fsig"],
        help="bilstm: the output function. Give it twice for both.",
    ),
    click.option(
        "--rounds",
        type=click.IntRange(1),
        default=ROUNDS,
        help="bilstm: the most rounds, of 100 batches each.",
    ),
    click.option(
        "--bf16", is_flag=True, help="bilstm: twice as fast on a CPU that has bfloat16; else far slower."
    ),
]


def bilstm_options(command: Command) -> Command:
    """Give a command the flags of `train_bilstm`, from `articles` on."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def train_bilstm(
    *,
    out: Path,
    language: str | None,
    seed: int,
    device: str,
    articles: Path | None,
    also: Path | None,
    midway: float,
    vectors: str | None,
    heads: tuple[Head, ...],
    rounds: int,
    bf16: bool,
) -> None:
    """Train, and print each head's live accuracy on the held-out articles."""
    if articles is None or language is None:
        raise BadOptions("--method bilstm needs --articles PATH and their --language CODE")
    with needs_extra("train"):
        from segue.training.bilstm.train import read_folder, train
    from segue.engine import Options

    language = Options(language=language).checked().base_language or language
    recipe = Recipe(language, vectors, tuple(dict.fromkeys(heads)), rounds, midway, seed, device, bf16)
    for head, result in train(read_folder(articles), out, recipe, read_folder(also) if also else ()).items():
        click.echo(
            f"{head}, live on held-out articles: Pk {result.pk:.3f}, WD {result.window_diff:.3f}, "
            f"F1 {result.f1:.3f}, count ratio {result.count_ratio:.2f}, floor {result.floor:.3f}"
        )
