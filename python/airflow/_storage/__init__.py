"""Paths in object stores, on fsspec."""
