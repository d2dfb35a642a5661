"""What the commands do, as functions. `dlcov` exports the public ones."""
