"""Runs a function in another Python."""
