"""dlcc: an optimizing C compiler that accounts for every source location."""
