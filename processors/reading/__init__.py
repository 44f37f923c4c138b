"""From a range of a file's events to selected jets."""
