"""Statistics that the engine and the plugins share."""
