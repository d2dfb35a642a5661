class Blocks:
    has_location_lists: bool
