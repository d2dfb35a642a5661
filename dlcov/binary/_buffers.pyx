"""Input bytes and growable storage for the compiled modules. _buffers.pxd has the accessors."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy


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


cdef int sort_from(Vector vector, size_t first) except -1:
    """Sort the items from an index on by their leading uint64_t. Equal items keep their order.

    It merges ascending runs, since rows and ranges come nearly sorted. qsort makes no use of that,
    and calls a function for each comparison.
    """
    if first >= vector.count:
        return 0
    cdef size_t size = vector.item_size, length = (vector.count - first) * size
    cdef char* items = <char*>item(vector, first)
    if run_end(items, items + length, size) == items + length:
        return 0
    cdef char* spare = <char*>malloc(length)
    if spare == NULL:
        raise MemoryError
    cdef char* source = items
    cdef char* target = spare
    cdef size_t runs = 2
    while runs > 1:
        runs = merge_pairs(source, source + length, target, size)
        source, target = target, source
    if source == spare:
        memcpy(items, spare, length)
    free(spare)
    return 0


cdef inline uint64_t key_at(const char* place) noexcept:
    return (<const uint64_t*>place)[0]


cdef inline const char* run_end(const char* start, const char* end, size_t size) noexcept:
    if start == end:
        return end
    start += size
    while start < end and key_at(start - size) <= key_at(start):
        start += size
    return start


cdef size_t merge_pairs(const char* left, const char* end, char* out, size_t size) noexcept:
    """Merge each ascending run with the next. Return how many runs that makes."""
    cdef const char* middle
    cdef const char* right
    cdef const char* right_end
    cdef const char* lower
    cdef size_t runs = 0, takes_right
    while left < end:
        right = middle = run_end(left, end, size)
        right_end = run_end(middle, end, size)
        while left < middle and right < right_end:
            # Without a branch, which the processor could not predict.
            takes_right = key_at(right) < key_at(left)
            lower = right if takes_right else left
            if size == sizeof(uint64_t):
                (<uint64_t*>out)[0] = key_at(lower)
            else:
                memcpy(out, lower, size)
            out += size
            right += takes_right * size
            left += (1 - takes_right) * size
        memcpy(out, left, middle - left)
        out += middle - left
        memcpy(out, right, right_end - right)
        out += right_end - right
        left = right_end
        runs += 1
    return runs
