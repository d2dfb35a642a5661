# Every byte of input is read through a Cursor, and every compiled loop stores into a Vector or an
# IntMap. These check their bounds, so the parsers built on them hold no pointer arithmetic.

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memset, strlen


cdef struct Cursor:
    const uint8_t* start
    const uint8_t* at
    const uint8_t* end
    bint big_endian
    # Set by a read past the end, which gives 0. Parsers test it once per record.
    bint overrun


@cython.final
cdef class View:
    cdef Py_buffer buffer
    cdef Cursor whole


@cython.final
cdef class Vector:
    cdef char* items
    cdef size_t item_size, count, capacity
    cdef int grow(self) except -1


cdef struct Bucket:
    uint64_t key
    int64_t value  # negative in an empty bucket


@cython.final
cdef class IntMap:
    cdef Bucket* buckets
    cdef size_t count, capacity
    cdef int put(self, uint64_t key, int64_t value) except -1


cdef inline uint64_t remaining(const Cursor* cursor) noexcept:
    return cursor.end - cursor.at


cdef inline uint64_t position(const Cursor* cursor) noexcept:
    return cursor.at - cursor.start


cdef inline const uint8_t* take(Cursor* cursor, uint64_t size) noexcept:
    """Step over some bytes and return the first, or NULL if they are not all there."""
    cdef const uint8_t* first = cursor.at
    if size > remaining(cursor):
        cursor.at = cursor.end
        cursor.overrun = True
        return NULL
    cursor.at += size
    return first


cdef inline Cursor seek(Cursor cursor, uint64_t offset) noexcept:
    cursor.at = cursor.start
    take(&cursor, offset)
    return cursor


cdef inline Cursor split(Cursor* cursor, uint64_t size) noexcept:
    """Step over some bytes and return a cursor that ends with them."""
    cdef Cursor part = cursor[0]
    take(cursor, size)
    part.end = cursor.at
    part.overrun = cursor.overrun
    return part


cdef inline uint8_t read_byte(Cursor* cursor) noexcept:
    cdef const uint8_t* byte = take(cursor, 1)
    return 0 if byte == NULL else byte[0]


cdef inline uint64_t read_uint(Cursor* cursor, size_t size) noexcept:
    cdef const uint8_t* data = take(cursor, size)
    cdef uint64_t value = 0
    cdef size_t index
    if data == NULL:
        return 0
    if cursor.big_endian:
        for index in range(size):
            value = value << 8 | data[index]
    elif size == 4:
        value = data[0] | data[1] << 8 | data[2] << 16 | <uint64_t>data[3] << 24
    else:
        for index in range(size):
            value = value << 8 | data[size - 1 - index]
    return value


cdef inline void write_uint(uint8_t* place, size_t size, uint64_t value, bint big_endian) noexcept:
    cdef size_t index
    for index in range(size):
        place[size - 1 - index if big_endian else index] = value & 0xFF
        value >>= 8


cdef inline uint64_t read_leb(Cursor* cursor, bint is_signed) noexcept:
    cdef uint64_t value = 0, shift = 0
    cdef uint8_t byte = 0x80
    while byte & 0x80:
        byte = read_byte(cursor)
        if shift < 64:
            value |= <uint64_t>(byte & 0x7F) << shift
        shift += 7
    if is_signed and byte & 0x40 and shift < 64:
        value |= ~(<uint64_t>0) << shift
    return value


cdef inline uint64_t read_uleb(Cursor* cursor) noexcept:
    return read_leb(cursor, False)


cdef inline uint64_t read_sleb(Cursor* cursor) noexcept:
    """Read a signed number as its two's complement, so that adding it wraps and cannot overflow."""
    return read_leb(cursor, True)


cdef inline const char* read_string(Cursor* cursor) noexcept:
    """Read a NUL-terminated string. One that has no end reads as empty."""
    cdef const uint8_t* nul = NULL
    if remaining(cursor):
        nul = <const uint8_t*>memchr(cursor.at, 0, remaining(cursor))
    if nul == NULL:
        take(cursor, remaining(cursor) + 1)
        return ""
    return <const char*>take(cursor, nul - cursor.at + 1)


cdef inline uint64_t read_initial_length(Cursor* cursor, uint8_t* offset_size) noexcept:
    """Read the length that opens a DWARF unit or table, which also tells DWARF64 apart."""
    cdef uint64_t length = read_uint(cursor, 4)
    offset_size[0] = 8 if length == 0xFFFFFFFFu else 4
    return read_uint(cursor, 8) if offset_size[0] == 8 else length


cdef inline str text(const char* string):
    """Decode a name as dlcov.text.text_of does."""
    return PyUnicode_DecodeUTF8(string, strlen(string), "backslashreplace")


cdef inline void* push(Vector vector) except NULL:
    """Append an item of zeros. Pointers to earlier items become invalid."""
    if vector.count == vector.capacity:
        vector.grow()
    cdef char* last = vector.items + vector.count * vector.item_size
    vector.count += 1
    return memset(last, 0, vector.item_size)


cdef inline void* item(Vector vector, size_t index) except NULL:
    if index >= vector.count:
        raise IndexError(index)
    return vector.items + index * vector.item_size


cdef inline size_t count_up_to(Vector vector, size_t first, size_t count, uint64_t key) except? 0:
    """Count the items of a run that are at most `key`. Items ascend by a leading uint64_t."""
    cdef size_t low = 0, high = count, middle
    while low < high:
        middle = (low + high) // 2
        if (<uint64_t*>item(vector, first + middle))[0] <= key:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline Bucket* bucket_of(IntMap table, uint64_t key) noexcept:
    cdef size_t index = (key ^ key >> 32) * 0x9E3779B97F4A7C15ULL >> 32
    cdef Bucket* bucket = &table.buckets[index & (table.capacity - 1)]
    while bucket.value >= 0 and bucket.key != key:
        index += 1
        bucket = &table.buckets[index & (table.capacity - 1)]
    return bucket


cdef inline int64_t lookup(IntMap table, uint64_t key) noexcept:
    """Return the key's value, or -1."""
    return bucket_of(table, key).value


cdef int sort_from(Vector vector, size_t first) except -1
