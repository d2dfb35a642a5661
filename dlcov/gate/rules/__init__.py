"""The rules. Each gives findings that fail by default or warn; `verdict` has the last word."""
