"""The readers of transcript files. `segue.schemas.files` chooses among them."""
