"""From histograms of anomalous jets to a significance and limits."""
