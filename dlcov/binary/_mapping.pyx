"""Mapped files that do not kill the process when they are truncated.

Touching a mapped page past a file's end raises SIGBUS, which Python cannot catch. The handler here
puts zeros in place of the whole mapping, so that the read goes on. Whoever reads a mapping must then
check that the file did not change; see `Extent.require_unchanged`.
"""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from libc.errno cimport errno
from libc.signal cimport SIGBUS
from posix.mman cimport MAP_ANON, MAP_FAILED, MAP_FIXED, MAP_PRIVATE, MAP_SHARED, PROT_READ
from posix.mman cimport mmap, munmap
from posix.signal cimport SA_SIGINFO, sigaction, sigaction_t, sigemptyset, siginfo_t

import os


cdef extern from "<signal.h>" nogil:
    int raise_signal "raise"(int number)


cdef struct Pages:
    char* start
    size_t size
    Pages* previous
    Pages* following


cdef Pages* first_pages = NULL
cdef sigaction_t earlier_action
cdef bint is_handling = False


@cython.final
cdef class MappedFile:
    """Some bytes of an open file, from an offset that is a multiple of the page size."""

    cdef Pages pages

    def __cinit__(self, int descriptor, size_t size, size_t offset):
        global first_pages
        start_handling()
        cdef void* start = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, offset)
        cdef int cause = errno
        if start == MAP_FAILED:
            raise OSError(cause, os.strerror(cause))
        self.pages = Pages(<char*>start, size, NULL, first_pages)
        if first_pages != NULL:
            first_pages.previous = &self.pages
        first_pages = &self.pages

    def __dealloc__(self):
        global first_pages
        if self.pages.start == NULL:
            return
        if self.pages.following != NULL:
            self.pages.following.previous = self.pages.previous
        if self.pages.previous != NULL:
            self.pages.previous.following = self.pages.following
        else:
            first_pages = self.pages.following
        munmap(self.pages.start, self.pages.size)

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.pages.start, self.pages.size, True, flags)


cdef void start_handling() noexcept:
    global is_handling
    cdef sigaction_t action
    if not is_handling:
        action.sa_sigaction = handle_bus_error
        action.sa_flags = SA_SIGINFO
        sigemptyset(&action.sa_mask)
        is_handling = sigaction(SIGBUS, &action, &earlier_action) == 0


cdef void handle_bus_error(int number, siginfo_t* details, void* context) noexcept nogil:
    global is_handling
    cdef Pages* pages = first_pages
    cdef int flags = MAP_PRIVATE | MAP_ANON | MAP_FIXED
    while pages != NULL:
        if pages.start <= <char*>details.si_addr < pages.start + pages.size:
            if mmap(pages.start, pages.size, PROT_READ, flags, -1, 0) != MAP_FAILED:
                return
        pages = pages.following
    # It is not ours: leave it to whoever had the signal before.
    is_handling = False
    sigaction(SIGBUS, &earlier_action, NULL)
    raise_signal(number)
