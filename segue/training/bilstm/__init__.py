"""Trains the BiLSTM on concatenated articles, with no labels."""
