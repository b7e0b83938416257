"""Runs the diagnostics, and withholds what would describe too few people. The diagnostics are plugins."""
