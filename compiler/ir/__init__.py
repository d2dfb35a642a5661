"""The intermediate representation: a subset of LLVM IR whose absent locations say why."""
