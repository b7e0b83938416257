"""Base classes of encoders, models and metrics, and how the engine fits them."""
