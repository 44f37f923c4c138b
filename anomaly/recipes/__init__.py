"""The settings of a finder, and the ready recipes and finders."""
