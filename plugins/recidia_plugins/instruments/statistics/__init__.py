"""The statistics of a validation, as plain functions."""
