"""Providers' operators that are built in: Python describes their work, and Go does it."""
