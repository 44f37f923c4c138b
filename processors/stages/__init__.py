"""What is made of each chunk, and of their sum."""
