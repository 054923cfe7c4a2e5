from pathlib import Path

import click

from segue.schemas.errors import needs_extra


@click.command()
@click.argument("labels", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
def main(labels: Path, out: Path) -> None:
    """Tune the embedded writer's model on the titles in LABELS, and write the difference to OUT."""
    with needs_extra("train"):
        from segue.training.writer.recipe import train
    train(labels, out)


main()
