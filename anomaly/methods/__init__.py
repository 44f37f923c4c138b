"""The ways from a jet's variables to a decision, a folder each."""
