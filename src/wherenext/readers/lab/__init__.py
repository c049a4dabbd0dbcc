"""Laboratory files as they are published, from their columns to measurements and an account of every row."""
