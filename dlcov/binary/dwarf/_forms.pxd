# Attribute forms, as DIEs and version 5 line headers use them (DWARF 5, section 7.5.6).

from libc.stdint cimport uint8_t, uint16_t, uint64_t

from dlcov.binary._buffers cimport Cursor, read_sleb, read_string, read_uint, read_uleb, take


cdef enum Form:
    FORM_ADDR = 0x01
    FORM_BLOCK2 = 0x03
    FORM_BLOCK4 = 0x04
    FORM_DATA2 = 0x05
    FORM_DATA4 = 0x06
    FORM_DATA8 = 0x07
    FORM_STRING = 0x08
    FORM_BLOCK = 0x09
    FORM_BLOCK1 = 0x0A
    FORM_DATA1 = 0x0B
    FORM_FLAG = 0x0C
    FORM_SDATA = 0x0D
    FORM_STRP = 0x0E
    FORM_UDATA = 0x0F
    FORM_REF_ADDR = 0x10
    FORM_REF1 = 0x11
    FORM_REF2 = 0x12
    FORM_REF4 = 0x13
    FORM_REF8 = 0x14
    FORM_REF_UDATA = 0x15
    FORM_INDIRECT = 0x16
    FORM_SEC_OFFSET = 0x17
    FORM_EXPRLOC = 0x18
    FORM_FLAG_PRESENT = 0x19
    FORM_STRX = 0x1A
    FORM_ADDRX = 0x1B
    FORM_REF_SUP4 = 0x1C
    FORM_STRP_SUP = 0x1D
    FORM_DATA16 = 0x1E
    FORM_LINE_STRP = 0x1F
    FORM_REF_SIG8 = 0x20
    FORM_IMPLICIT_CONST = 0x21
    FORM_LOCLISTX = 0x22
    FORM_RNGLISTX = 0x23
    FORM_REF_SUP8 = 0x24
    FORM_STRX1 = 0x25
    FORM_STRX2 = 0x26
    FORM_STRX3 = 0x27
    FORM_STRX4 = 0x28
    FORM_ADDRX1 = 0x29
    FORM_ADDRX2 = 0x2A
    FORM_ADDRX3 = 0x2B
    FORM_ADDRX4 = 0x2C
    FORM_GNU_ADDR_INDEX = 0x1F01
    FORM_GNU_STR_INDEX = 0x1F02
    FORM_GNU_REF_ALT = 0x1F20
    FORM_GNU_STRP_ALT = 0x1F21
    FORM_LLVM_ADDRX_OFFSET = 0x2001


cdef struct Encoding:
    uint16_t version
    uint8_t address_size
    uint8_t offset_size


cdef struct Value:
    uint64_t form
    uint64_t number  # for a block, its length
    uint64_t addend  # of DW_FORM_LLVM_addrx_offset
    const uint8_t* data  # a block, or a string held in place


cdef inline int fixed_size(uint64_t form, Encoding encoding) noexcept:
    """Return the size of a form, or -1 if it varies or the form is unknown."""
    if form in (FORM_DATA1, FORM_REF1, FORM_FLAG, FORM_STRX1, FORM_ADDRX1):
        return 1
    elif form in (FORM_DATA2, FORM_REF2, FORM_STRX2, FORM_ADDRX2):
        return 2
    elif form in (FORM_STRX3, FORM_ADDRX3):
        return 3
    elif form in (FORM_DATA4, FORM_REF4, FORM_REF_SUP4, FORM_STRX4, FORM_ADDRX4):
        return 4
    elif form in (FORM_DATA8, FORM_REF8, FORM_REF_SIG8, FORM_REF_SUP8):
        return 8
    elif form in (FORM_FLAG_PRESENT, FORM_IMPLICIT_CONST):
        return 0
    elif form == FORM_ADDR:
        return encoding.address_size
    elif form == FORM_REF_ADDR:
        return encoding.address_size if encoding.version == 2 else encoding.offset_size
    elif form in (FORM_STRP, FORM_LINE_STRP, FORM_SEC_OFFSET, FORM_STRP_SUP):
        return encoding.offset_size
    elif form in (FORM_GNU_REF_ALT, FORM_GNU_STRP_ALT):
        return encoding.offset_size
    return -1


cdef inline bint read_value(Cursor* cursor, uint64_t form, Encoding encoding, Value* out) noexcept:
    """Read one value. Return False for an unknown form, after which nothing more can be read."""
    if form == FORM_INDIRECT:
        form = read_uleb(cursor)
    out.form = form
    out.number = 0
    cdef int size = fixed_size(form, encoding)
    if size >= 0:
        out.number = read_uint(cursor, size)
    elif form in (FORM_UDATA, FORM_REF_UDATA, FORM_STRX, FORM_ADDRX, FORM_LOCLISTX, FORM_RNGLISTX):
        out.number = read_uleb(cursor)
    elif form in (FORM_GNU_ADDR_INDEX, FORM_GNU_STR_INDEX):
        out.number = read_uleb(cursor)
    elif form == FORM_SDATA:
        out.number = read_sleb(cursor)
    elif form == FORM_STRING:
        out.data = <const uint8_t*>read_string(cursor)
    elif form == FORM_LLVM_ADDRX_OFFSET:
        out.number = read_uleb(cursor)
        out.addend = read_uint(cursor, 4)
    else:
        return read_block(cursor, form, out)
    return True


cdef inline bint read_block(Cursor* cursor, uint64_t form, Value* out) noexcept:
    if form in (FORM_EXPRLOC, FORM_BLOCK):
        out.number = read_uleb(cursor)
    elif form == FORM_BLOCK1:
        out.number = read_uint(cursor, 1)
    elif form in (FORM_BLOCK2, FORM_BLOCK4):
        out.number = read_uint(cursor, 2 if form == FORM_BLOCK2 else 4)
    elif form == FORM_DATA16:
        out.number = 16
    else:
        return False
    out.data = take(cursor, out.number)
    return True
