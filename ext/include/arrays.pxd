"""From NumPy's arrays and generators to pointers. An array of another type or layout is refused."""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from numpy.random cimport bitgen_t

ctypedef Py_ssize_t intp


cdef inline void *_data(cnp.ndarray array, int kind) except NULL:
    if not cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), kind) or not cnp.PyArray_ISCARRAY_RO(array):
        raise ValueError(f"a kernel needs contiguous, aligned {cnp.PyArray_DescrFromType(kind)}, and was given {array.dtype}")
    return cnp.PyArray_DATA(array)


cdef inline int8_t *int8s(array) except NULL:
    return <int8_t *> _data(array, cnp.NPY_INT8)


cdef inline int32_t *int32s(array) except NULL:
    return <int32_t *> _data(array, cnp.NPY_INT32)


cdef inline int64_t *int64s(array) except NULL:
    return <int64_t *> _data(array, cnp.NPY_INT64)


cdef inline uint8_t *uint8s(array) except NULL:
    return <uint8_t *> _data(array, cnp.NPY_UINT8)


cdef inline uint16_t *uint16s(array) except NULL:
    return <uint16_t *> _data(array, cnp.NPY_UINT16)


cdef inline uint32_t *uint32s(array) except NULL:
    return <uint32_t *> _data(array, cnp.NPY_UINT32)


cdef inline float *floats(array) except NULL:
    return <float *> _data(array, cnp.NPY_FLOAT32)


cdef inline double *doubles(array) except NULL:
    return <double *> _data(array, cnp.NPY_FLOAT64)


cdef inline void *zeros(list owner, intp count, intp item_size) except NULL:
    """Memory that lasts as long as `owner` does. It starts on a cache line, and costs nothing until it is touched."""
    cdef cnp.npy_intp size = count * item_size + 64
    cdef cnp.ndarray block = cnp.PyArray_ZEROS(1, &size, cnp.NPY_UINT8, 0)
    owner.append(block)
    return <void *> ((<size_t> cnp.PyArray_DATA(block) + 63) // 64 * 64)


cdef inline bitgen_t *bit_generator(rng) except NULL:
    """No other thread may use `rng` meanwhile."""
    return <bitgen_t *> PyCapsule_GetPointer(rng.bit_generator.capsule, "BitGenerator")


cdef inline double random(bitgen_t *rng) noexcept nogil:
    return rng.next_double(rng.state)


cdef inline object new_int64s(cnp.npy_intp size):
    return cnp.PyArray_EMPTY(1, &size, cnp.NPY_INT64, 0)
