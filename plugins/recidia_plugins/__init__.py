"""Every built-in encoder, model, metric and explainer. Each subpackage is one entry point."""
