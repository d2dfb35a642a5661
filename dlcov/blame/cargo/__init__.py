"""A Cargo project as a build: its rustc commands, learned without touching its target directory."""
