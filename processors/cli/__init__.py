"""The ``anomaly`` command. It imports the rest only when needed, so that help is instant."""

from .app import main

__all__ = ["main"]
