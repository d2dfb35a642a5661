"""`dlcov serve`: pages and a JSON API over a history. It runs nothing, and trusts no path."""
