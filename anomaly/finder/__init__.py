"""The finder: its training, its decisions and its file."""
