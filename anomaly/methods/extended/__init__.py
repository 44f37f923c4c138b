"""The extended recipe: a score that tells standard jets from odd ones built out of them."""
