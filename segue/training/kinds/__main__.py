from pathlib import Path

import click

from segue.schemas.errors import needs_extra


@click.command()
@click.argument("labels", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
def main(labels: Path, corpora: Path, out: Path) -> None:
    """Train the model of kinds on LABELS, chapters of the train splits in CORPORA, and write it to OUT."""
    with needs_extra("eval"):
        from segue.training.kinds.recipe import train
    train(labels, corpora, out)


main()
