"""Rebuilds the title model: `python -m segue.training.titles CORPORA_FOLDER OUT_FOLDER`."""
