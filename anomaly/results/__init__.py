"""From decisions to histograms, efficiencies and explanations."""
