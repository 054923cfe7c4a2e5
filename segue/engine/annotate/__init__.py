"""Annotate: what is said of each segment. `base.py` says what an annotator is."""
