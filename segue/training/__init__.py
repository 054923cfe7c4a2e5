"""Networks in torch, their training and their export. Needs the `train` extra."""
