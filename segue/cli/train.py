"""`segue train`."""

from pathlib import Path
from typing import Any, get_args

import click
from msgspec.structs import replace

from segue.cli.train_bilstm import bilstm_options, train_bilstm
from segue.corpora.documents import read_split
from segue.engine import Options
from segue.methods.fused import model_folder
from segue.schemas import BadOptions
from segue.schemas.errors import needs_extra
from segue.schemas.inputs import Profile


@click.command()
@click.argument("data", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The model folder to write.",
)
@click.option("--method", type=click.Choice(["fused", "bilstm"], case_sensitive=False), default="fused")
@click.option(
    "--model", default="default", metavar="default|fast|multilingual|PATH", help="The model to fine-tune."
)
@click.option(
    "--recipe", metavar="default|fast|multilingual|FILE", help="Train from scratch, on a folder of corpora."
)
@click.option(
    "--profile",
    type=click.Choice(get_args(Profile), case_sensitive=False),
    default="auto",
    help="The kind of speech to fine-tune on.",
)
@click.option("--language", metavar="CODE", help="The language of the data.")
@click.option("--documents", "limit", type=click.IntRange(1), help="Fine-tune on only the first so many.")
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
@bilstm_options
def train(
    data: Path | None,
    out: Path,
    method: str,
    model: str,
    recipe: str | None,
    profile: Profile,
    language: str | None,
    limit: int | None,
    seed: int,
    device: str,
    **bilstm: Any,
) -> None:
    """Fine-tune a model on DATA, or train one from a recipe.

    DATA is a folder of transcripts, each beside its published chapters (NAME.youtube.txt, NAME.chapters.json
    or NAME.chapters.vtt), or labelled as JSON Lines.

    The same command goes on from its last checkpoint after an interruption.
    """
    if method == "bilstm":
        bilstm["articles"] = bilstm["articles"] or data
        train_bilstm(out=out, language=language, seed=seed, device=device, **bilstm)
        return
    if data is None:
        raise BadOptions("name the folder of labelled transcripts to train on")
    with needs_extra("train"):
        from segue.training.fused.recipe import read_recipe
        from segue.training.fused.train import fine_tune, train_from_scratch
    if recipe is not None:
        train_from_scratch(read_recipe(recipe), data, out, seed, device)
    else:
        documents, dev = (
            [document if profile == "auto" else replace(document, profile=profile) for document in part]
            for part in (
                read_split(data, "train")[:limit],
                read_split(data, "dev") if (data / "dev").is_dir() else [],
            )
        )
        base = model_folder(
            model, Options(language=language).checked().base_language or documents[0].language
        )
        fine_tune(base, documents, dev, out, seed, device)
    click.echo(f"Use it with --model {out}", err=True)
