"""Labelled documents, and the degraded feeds made from them."""
