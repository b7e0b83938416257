"""Defines a cohort on a typed frame."""
