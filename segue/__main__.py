"""Runs the `segue` command as `python -m segue`."""

from segue.cli import main

main(prog_name="segue")
