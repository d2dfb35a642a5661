from dlcov.binary._buffers cimport Vector


cdef bytes pack_lines(Vector marks, size_t first, size_t end)
