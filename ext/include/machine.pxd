cdef extern from "machine.h" nogil:
    ctypedef void vectorised "VECTORISED"
    void prefetch "PREFETCH"(const void *address)

cdef enum:
    LOOK_AHEAD = 8  # how many items ahead a loop asks for memory that it will reach out of order
