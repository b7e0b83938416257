"""Public names for whoever writes tables, figures and findings."""

__all__: list[str] = []
