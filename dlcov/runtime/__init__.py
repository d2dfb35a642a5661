"""A real run: its stops, its samples."""
