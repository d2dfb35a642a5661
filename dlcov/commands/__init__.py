"""What each command does, as a function. `dlcov` exports these, and `cli` calls them."""
