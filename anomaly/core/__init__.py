"""Errors, schemas, statistics and rendering, which every stage uses."""
