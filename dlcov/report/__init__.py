"""Results as text and in other formats. Nothing here computes a figure."""
