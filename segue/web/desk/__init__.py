"""What the server keeps of each stream, and the edits that users make to it."""
