"""Fetching, converting and running models; the shipped weights are in the folders beside this file."""
