"""Which words count, and at what time. The engine, the page and the chapter writers all read this result.

A stream's events pass through `partials`, `resends`, `captions`, `doubts` and `clock`, and `assemble` makes
units of what is left. `revise` puts late and corrected speech among the units that are still undecided.
`listener` runs the stages, `editor` writes their result, and `schedule` says when a gap is due.
"""
