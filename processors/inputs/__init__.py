"""What users name as input: filesets, and the files in them."""
