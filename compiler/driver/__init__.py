"""`dlcc`: the command line, and the tools that it runs around the compiler proper."""
