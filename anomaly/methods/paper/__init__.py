"""The method of arXiv:1707.07084: BDTs between pairs of classes, and vetoes."""
