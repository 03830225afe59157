# Float32 rows measured against float32 copies of the centroids, in half the time of float64.
# Uses: simd/kernels, base/buffers

# Up to this width, float32 sums are sure enough to be worth trying.
cdef Index WIDEST_FLOATS = 1 << 16


@cython.final
@cython.auto_pickle(True)
cdef class FloatCentroids:
    cdef Index width, stride
    cdef double share  # of a length, which a sum may lose
    cdef Buffer values, errors

    @staticmethod
    cdef FloatCentroids for_rows(const Rows* points, Index count):
        """None unless the rows are float32."""
        if points.kind != ValueKind.float32:
            return None
        cdef FloatCentroids copies = FloatCentroids.__new__(FloatCentroids)
        copies.width, copies.stride = points.width, round_up(points.width, tile_points)
        copies.values, copies.errors = Buffer(4 * count * copies.stride), Buffer(8 * count)
        copies.share = (points.width / 8.0 + 24) / 16777216.0
        return copies

    cdef void take(self, const double* centroid, Index index, double* space) noexcept nogil:
        cdef float* copy = self.row(index)
        cdef Index column, width = self.width
        for column in range(width):
            copy[column] = <float>min(max(centroid[column], -1e38), 1e38)
        cdef Rows rounded = Rows(<const char*>copy, 1, width, ValueKind.float32)
        kernels.widen_values(&rounded, 0, width, space)
        cdef double moved = sqrt(kernels.rough_distance(centroid, space, width))
        (<double*>self.errors.data)[index] = 1.001 * moved + 1e-19  # The last is for underflow.

    cdef inline float* row(self, Index index) noexcept nogil:
        return <float*>self.values.data + index * self.stride

    cdef inline double error(self, Index index) noexcept nogil:
        return (<const double*>self.errors.data)[index]

    cdef inline double upper(self, double length, double error) noexcept nogil:
        """Of the true distance, from the root of a float32 sum and the centroid's error."""
        return length * (1 + self.share) + error

    cdef inline double lower(self, double length, double error) noexcept nogil:
        # A sum that has overflowed tells only that the distance is long.
        return min(length, 1e19) * (1 - self.share) - error
