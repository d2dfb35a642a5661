"""Two snapshots to findings: what is compared with what, source matching, and the rules."""
