"""Trains the model that tells a segment's kind. `docs/titles.md` gives the command."""
