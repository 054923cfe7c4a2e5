"""The `segue` command. Each subcommand's module loads only when it is called, which keeps start-up quick."""

import os
from importlib import import_module
from typing import Any

import click

# name: (module and function, help)
COMMANDS = {
    "demo": ("demo:demo", "Play a bundled newscast and watch its chapters appear."),
    "segment": ("segment:segment", "Find the chapters of transcripts or recordings."),
    "clip": ("clip:clip", "Cut a recording into one file for each story."),
    "convert": ("convert:convert", "Print any supported input as input events."),
    "listen": ("listen:listen", "Transcribe live sound and chapter it."),
    "serve": ("serve:serve", "Run the Kafka worker."),
    "write": ("write:write", "Turn the worker's excerpts into titles and summaries."),
    "replay": ("replay:replay", "Play files into Kafka."),
    "tail": ("tail:tail", "Follow the worker's output."),
    "web": ("web:web", "Serve the live page, the WebSocket and the HTTP API."),
    "train": ("train:train", "Train or fine-tune a model."),
    "eval": ("evaluate:evaluate", "Measure accuracy on labelled transcripts."),
    "tables": ("tables:tables", "Rebuild the two papers' tables."),
    "plot": ("plot:plot", "Draw a transcript's score curve and boundaries."),
    "bench": ("bench:bench", "Measure speed beside the peers."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, function = COMMANDS[cmd_name][0].partition(":")
        command: click.Command = getattr(import_module(f"segue.cli.{module}"), function)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        from segue.schemas import SegueError

        # numpy's products here are tiny, and its idle threads would spin. It reads this as it loads.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

        try:
            return super().invoke(ctx)
        except SegueError as error:
            from segue.schemas.read.source import printable

            raise click.ClickException(printable(str(error))) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="segue")
def main() -> None:
    """Segue finds topic changes in live speech."""
