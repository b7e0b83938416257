"""Diagnostics: each turns an evaluation into a tidy frame, and draws nothing."""
