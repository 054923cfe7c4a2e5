"""Tunes the embedded writer's model to write titles. `docs/titles.md` gives the command."""
