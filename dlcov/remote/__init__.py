"""The client of `dlcov serve`: a history on another machine. It needs no extra."""
