"""From a file to a validated `Dataset`."""
