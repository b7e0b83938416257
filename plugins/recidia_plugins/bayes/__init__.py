"""Built-in bayes."""
