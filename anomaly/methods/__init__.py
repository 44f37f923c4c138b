"""The methods: each turns control samples into BDTs, and their responses into a decision.

A new method is a folder with a :class:`Method` and a :class:`Grid`, and its entry below.
"""

from .base import Method
from .extended.method import ExtendedMethod
from .paper.method import PaperMethod

#: By the name that a recipe gives as its ``method``.
METHODS: dict[str, type[Method]] = {
    "extended": ExtendedMethod,
    "paper": PaperMethod,
}
