"""The tables, figures and findings of a validation, one diagnostic to a file."""
