"""Which words count, and at what time."""
