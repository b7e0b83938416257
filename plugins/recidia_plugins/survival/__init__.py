"""Built-in survival."""
