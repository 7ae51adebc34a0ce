"""Runs a user's Python functions for package pyhost, in the user's own Python."""
