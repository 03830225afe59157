# What the kernel builds on, from the bottom up. Each file names those that it uses, and
# tools/check_layers.py checks them. Headers are named in angle brackets, or Cython would compile a
# second copy of each.

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer
from cpython.buffer cimport PyObject_CheckBuffer
from cpython.bytearray cimport PyByteArray_AsString, PyByteArray_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, frexp, ldexp, sqrt
from libc.stdint cimport INT32_MAX, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memchr, memcpy, memmove, memset
from libcpp cimport bool as cpp_bool
from libcpp.algorithm cimport nth_element, pop_heap, push_heap, sort
from libcpp.atomic cimport atomic, memory_order_release
from libcpp.utility cimport pair
from libcpp.vector cimport vector

import numpy as np

ctypedef Py_ssize_t Index

include "simd/kernels.pxi"

include "base/buffers.pxi"
include "base/rows.pxi"
include "base/vectors.pxi"
include "base/distances.pxi"
include "base/scratch.pxi"
include "base/float_mode.pxi"
include "base/thread_pool.pxi"
include "base/workers.pxi"

include "passes/lists.pxi"
include "passes/survey.pxi"
include "passes/totals.pxi"
include "passes/measure.pxi"
include "passes/lengths.pxi"
include "passes/unit_rows.pxi"
include "passes/hashes.pxi"

include "update/digits.pxi"
include "update/sums.pxi"
include "update/tally.pxi"
include "update/means.pxi"

include "assign/quantiser.pxi"
include "assign/floats.pxi"
include "assign/origins.pxi"
include "assign/strategy.pxi"
include "assign/hamerly.pxi"
include "assign/direct.pxi"
include "assign/near_ties.pxi"
include "assign/places.pxi"
include "assign/axes.pxi"
include "assign/prefix_probe.pxi"
include "assign/prefixes.pxi"
include "assign/pairs.pxi"
include "assign/probe.pxi"
include "assign/plan.pxi"
include "assign/selection.pxi"
include "assign/shard.pxi"
