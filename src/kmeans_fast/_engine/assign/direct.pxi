# Hamerly's bounds, for a few centroids in many columns. Unpruned rows are measured as they lie,
# which takes no longer than reading them, so a packed copy would never be worth making.
# Uses: simd/kernels, base/rows, base/scratch, assign/quantiser, assign/floats, assign/strategy,
#   assign/hamerly


@cython.final
@cython.auto_pickle(True)
cdef class Direct(Hamerly):
    cdef Part squares, widened

    cdef int allocate(self, const Round* round, Quantiser quantiser, bint keeps_packed) except -1:
        if round.points.width < tile_points:
            raise ValueError("only wide rows can be measured as they lie")
        self.floats = FloatCentroids.for_rows(&round.points, round.centroids.count)
        return Hamerly.allocate(self, round, quantiser, False)

    cdef void lay_out(self, const Round* round, Layout* layout) noexcept:
        Hamerly.lay_out(self, round, layout)
        self.squares = add_part(layout, 8 * round.block_rows * self.count)
        self.widened = add_part(layout, 8 * self.width)

    cdef void pack_centroids(
        self, const Rows* centroids, ptrdiff_t* indices, Index count, char* scratch
    ) noexcept nogil:
        pass  # Nothing is filtered.

    cdef Index renew(
        self,
        const Round* round,
        Index first,
        Index count,
        int32_t* unpruned,
        Index unpruned_count,
        char* scratch,
        Change* changes,
    ) noexcept nogil:
        cdef Index at, index, found = 0, total = self.count, width = self.width
        cdef const char* rows = row_address(round.points, first)
        cdef double* squares = <double*>(scratch + self.squares)
        cdef double best, second, error = 0
        cdef const double* row
        cdef int32_t only = 0
        if self.floats is None and round.points.kind != ValueKind.float64:
            for at in range(unpruned_count):
                prefetch_row(&round.points, first + unpruned[min(at + 4, unpruned_count - 1)])
                row = read_rows(
                    &round.points, first + unpruned[at], 1, <double*>(scratch + self.widened)
                )
                kernels.double_table(
                    row, &only, 1, <const double*>round.centroids.data, total, width, width,
                    squares + at * total,
                )
        elif self.floats is None:
            kernels.double_table(
                <const double*>rows, unpruned, unpruned_count, <const double*>round.centroids.data,
                total, width, width, squares,
            )
        else:
            kernels.float_table(
                <const float*>rows, unpruned, unpruned_count, self.floats.row(0), total,
                width, self.floats.stride, squares,
            )
            for index in range(total):
                error = max(error, self.floats.error(index))
        cdef float slack
        cdef int32_t winner
        for at in range(unpruned_count):
            winner, best, second = 0, squares[0], INFINITY
            for index in range(1, total):
                winner += (squares[index] < best) * (<int32_t>index - winner)
                second, best = min(second, max(best, squares[index])), min(best, squares[index])
            best, second = sqrt(best), sqrt(second)
            if self.floats is not None:
                best, second = self.floats.upper(best, error), self.floats.lower(second, error)
            slack = self.quantiser.below_length(second) - self.quantiser.above_length(best)
            (<float*>self.slack.data)[first + unpruned[at]] = slack
            changes[found] = Change(unpruned[at], winner if slack > 0 else <int32_t>untold)
            found += changes[found].label != round.labels[first + unpruned[at]]
            squares += total
        return found
