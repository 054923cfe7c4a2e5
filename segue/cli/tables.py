"""`segue tables`."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import click
from platformdirs import user_cache_path
from tqdm import tqdm

from segue.evaluation.tables.layout import Settings
from segue.methods.m3seg import ROBERTA
from segue.schemas import BadOptions

# Each is the function `<paper>.<name>` of `segue.evaluation.tables`.
TABLES = (
    "bilstm-articles",
    "bilstm-broadcasts",
    "bilstm-hours",
    "m3seg-main",
    "m3seg-ablations",
    "m3seg-encoders",
    "m3seg-pooling",
    "m3seg-delta",
    "m3seg-live",
)
_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", type=_FOLDER, default="tables", help="The folder for the tables and the plot.")
@click.option("--only", multiple=True, type=click.Choice(TABLES, case_sensitive=False), help="Repeatable.")
@click.option("--split", default="dev", help="The subfolder of each corpus.")
@click.option("--documents", type=click.IntRange(1), help="Use only the first so many of each corpus.")
@click.option(
    "--subset",
    type=click.IntRange(1),
    default=3,
    metavar="N",
    help="The encoder and pooling tables and the causal LM take every Nth meeting.",
)
@click.option("--encoder", default=ROBERTA, metavar="NAME|PATH", help="M3Seg's encoder.")
@click.option(
    "--compare",
    multiple=True,
    default=["google-bert/bert-base-uncased"],
    metavar="NAME|PATH",
    help="Another encoder for the encoder table; repeatable.",
)
@click.option("--language-model", metavar="NAME|PATH", help="The causal LM of the DialoGPT-style baseline.")
@click.option("--cache", type=_FOLDER, help="Where embeddings are kept. [default: the user's cache folder]")
@click.option("--bf16", is_flag=True, help="Embed in bfloat16: faster on a CPU that has it; else far slower.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
def tables(
    corpora: Path,
    out: Path,
    only: tuple[str, ...],
    split: str,
    documents: int | None,
    subset: int,
    encoder: str,
    compare: tuple[str, ...],
    language_model: str | None,
    cache: Path | None,
    bf16: bool,
    device: str,
) -> None:
    """Rebuild the papers' tables from CORPORA, a folder of corpora such as ami, icsi and articles.

    Each table is printed and written as soon as it is done. Rows whose corpus is missing are left out.
    """
    cache = cache or user_cache_path("segue")
    settings = Settings(
        corpora, out, cache, split, documents, subset, encoder, compare, language_model, bf16, device
    )
    builders: dict[str, Callable[[Settings], str]] = {}
    for name in only or TABLES:
        paper, _, function = name.partition("-")
        module = import_module(f"segue.evaluation.tables.{paper}")
        if any((corpora / corpus).exists() for corpus in module.CORPORA):
            builders[name] = getattr(module, function)
    if not builders:
        raise BadOptions(f"{corpora} holds none of the corpora of these tables: {', '.join(module.CORPORA)}")
    out.mkdir(parents=True, exist_ok=True)
    for name, build in tqdm(builders.items(), "tables", unit="table", disable=None):
        text = build(settings)
        (out / f"{name}.md").write_text(text, encoding="utf-8")
        tqdm.write(text)
