"""Facts to counts: a Snapshot of one build."""
