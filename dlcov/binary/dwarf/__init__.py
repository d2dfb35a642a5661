"""DWARF: line tables, DIEs and ranges. It reads an ObjectFile, and knows no container."""
