from pathlib import Path

import click

from segue.schemas.errors import needs_extra


@click.command()
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--epochs", default=12, show_default=True, type=click.IntRange(1))
def main(corpora: Path, out: Path, epochs: int) -> None:
    """Train the title model on the train splits in CORPORA, and write it to OUT."""
    with needs_extra("train"):
        from segue.training.titles.recipe import read_sources, train
    train(read_sources(corpora), out, epochs)


main()
