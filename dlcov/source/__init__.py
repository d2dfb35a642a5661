"""Source files: their keys, their text as line hashes, and the commit that they are at."""
