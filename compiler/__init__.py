"""dlcc: an optimizing C compiler that accounts for every source location."""

# Asking the package's metadata would take a tenth of the time of a small compile.
__version__ = "0.1.0"
