"""Pythia 8 and Delphes, driven in seeded batches."""
