"""Reads files into typed frames."""
