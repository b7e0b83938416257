"""Reads files into typed frames. `reading` gives a `Table`, and a `Table` gives each `Column`."""
