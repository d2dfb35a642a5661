"""Facts about a function. An analysis changes nothing, and holds until the code does."""
