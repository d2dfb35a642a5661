"""The x86-64 target: ABI, selection, register allocation, frames and assembly text."""
