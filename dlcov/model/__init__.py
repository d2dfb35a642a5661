"""The plain values that travel between the layers, and the form in which they are stored."""
