"""What a debugger makes of a Snapshot: where breakpoints land, and which lines are lost."""
