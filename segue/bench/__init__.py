"""`segue bench`: Segue's speed and memory beside its peers'. `docs/performance.md` explains the method."""
