"""The pages, which `report` writes to files and `serve` renders live."""
