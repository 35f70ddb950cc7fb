from libc.stdlib cimport calloc, free


def last(bint fixed):
    cdef int *values = <int *>calloc(4, sizeof(int))
    cdef int result = values[4 - fixed]
    free(values)
    return result
