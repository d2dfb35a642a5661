class Section:
    number: int
    name_offset: int
    kind: int
    link: int
    info: int
    flags: int
    address: int
    offset: int
    size: int
    is_code: bool
    has_bytes: bool

def read_sections(table: memoryview, big_endian: bool, word_size: int) -> list[Section]: ...
def check_sections(sections: list[Section], file_size: int) -> None: ...
