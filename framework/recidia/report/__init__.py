"""Draws the audit's frames, and sets them on a page or in a Word file. It computes nothing."""
