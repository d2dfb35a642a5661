"""Input bytes and growable storage for the compiled modules. _buffers.pxd has the accessors."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdlib cimport free, malloc, qsort, realloc


@cython.final
cdef class View:
    """Keeps a bytes-like object alive and in place while cursors point into it."""

    def __cinit__(self, data, bint big_endian, bint writable=False):
        PyObject_GetBuffer(data, &self.buffer, PyBUF_WRITABLE if writable else PyBUF_SIMPLE)
        cdef const uint8_t* start = <const uint8_t*>self.buffer.buf
        self.whole = Cursor(start, start, start + self.buffer.len, big_endian, False)

    def __dealloc__(self):
        PyBuffer_Release(&self.buffer)


@cython.final
cdef class Vector:
    """An array of C structs of one size."""

    def __cinit__(self, size_t item_size):
        self.item_size = item_size

    def __dealloc__(self):
        free(self.items)

    cdef int grow(self) except -1:
        cdef size_t capacity = 64 + self.capacity + self.capacity // 2
        cdef char* items = <char*>realloc(self.items, capacity * self.item_size)
        if items == NULL:
            raise MemoryError
        self.items = items
        self.capacity = capacity
        return 0


@cython.final
cdef class IntMap:
    """A hash table from 64-bit keys to values that are not negative."""

    def __cinit__(self):
        self.buckets = empty_buckets(32)
        self.capacity = 32

    def __dealloc__(self):
        free(self.buckets)

    cdef int put(self, uint64_t key, int64_t value) except -1:
        cdef Bucket* bucket = bucket_of(self, key)
        if bucket.value < 0:
            self.count += 1
        bucket[0] = Bucket(key, value)
        if 2 * self.count > self.capacity:
            rehash(self)
        return 0


cdef Bucket* empty_buckets(size_t count) except NULL:
    cdef void* buckets = malloc(count * sizeof(Bucket))
    if buckets == NULL:
        raise MemoryError
    return <Bucket*>memset(buckets, 0xFF, count * sizeof(Bucket))


cdef int rehash(IntMap table) except -1:
    cdef Bucket* old = table.buckets
    cdef size_t index, old_capacity = table.capacity
    table.buckets = empty_buckets(4 * old_capacity)
    table.capacity = 4 * old_capacity
    for index in range(old_capacity):
        if old[index].value >= 0:
            bucket_of(table, old[index].key)[0] = old[index]
    free(old)
    return 0


cdef int compare_leading(const void* left, const void* right) noexcept nogil:
    cdef uint64_t first = (<const uint64_t*>left)[0], second = (<const uint64_t*>right)[0]
    return (first > second) - (first < second)


cdef int sort_from(Vector vector, size_t first) except -1:
    """Sort the items from an index on by their leading uint64_t. Equal items keep no order."""
    if first + 1 < vector.count:
        qsort(item(vector, first), vector.count - first, vector.item_size, compare_leading)
    return 0
