# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: freethreading_compatible=True, binding=False
"""Assign and update, in typed loops without the GIL. Each included file has one job."""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, ceil, fabs, floor, frexp, ldexp, sqrt
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy, memmove, memset
from libcpp.algorithm cimport nth_element
from libcpp.atomic cimport atomic
from libcpp.vector cimport vector

import numpy as np

include "kernels.pxi"
include "buffers.pxi"
include "team.pxi"
include "lists.pxi"
include "survey.pxi"
include "totals.pxi"
include "distances.pxi"
include "unit_rows.pxi"

# Update
include "digits.pxi"
include "sums.pxi"
include "means.pxi"

# Assign
include "frame.pxi"
include "strategy.pxi"
include "strategy_plain.pxi"
include "strategy_slack.pxi"
include "estimates.pxi"
include "strategy_pairs.pxi"
include "axes.pxi"
include "strategy_heads.pxi"
include "choice.pxi"
include "block_jobs.pxi"
include "shard.pxi"

# Finding a start
include "hashes.pxi"
include "seeding.pxi"
include "neighbours.pxi"
include "moves.pxi"
include "maximin.pxi"
