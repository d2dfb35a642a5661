"""Generic machine IR: translation, the CSE builder, legalization and register banks."""
