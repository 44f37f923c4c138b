"""Jets as arrays, and how they are made from whole events."""
