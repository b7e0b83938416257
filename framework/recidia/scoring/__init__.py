"""Puts a saved model to use: scoring, explaining, validating and updating."""
