# Every distance in every round. Best for a few rows, where packing would cost more than it saves.
# Uses: simd/kernels, base/rows, base/distances, base/scratch, assign/strategy

# Below this many rows, lanes are better filled with columns than with points.
cdef Index FEW_ROWS = 4


@cython.final
@cython.auto_pickle(True)
cdef class Plain(Strategy):
    cdef Part tile, everyone, roughs

    cdef double row_cost(self, const Round* round) noexcept:
        return round.centroids.count * (round.points.width + 2) / 4.0

    cdef void lay_out(self, const Round* round, Layout* layout) noexcept:
        self.tile = add_part(layout, tile_bytes(round.points.width))
        self.everyone = add_part(layout, 4 * round.centroids.count)
        self.roughs = add_part(layout, 8 * round.centroids.count)

    cdef Index relabel(
        self, const Round* round, Index first, Index count, char* scratch, Change* changes
    ) noexcept nogil:
        cdef Index row, lane, used, changed = 0
        cdef Nearest nearest
        cdef double* tile = <double*>(scratch + self.tile)
        for row in range(count):
            changes[row].row = <int32_t>row
        if count < FEW_ROWS and round.points.width >= 8:
            self.label_singly(round, first, count, scratch, changes)
        else:
            row = 0
            while row < count:
                used = min(<Index>tile_points, count - row)
                nearest_of_rows(
                    &round.points, first, changes + row, used, &round.centroids, tile, &nearest,
                    round.ties,
                )
                for lane in range(used):
                    changes[row + lane].label = <int32_t>nearest.index[lane]
                row += used
        for row in range(count):
            changes[changed] = changes[row]
            changed += changes[row].label != round.labels[first + row]
        return changed

    cdef void label_singly(
        self, const Round* round, Index first, Index count, char* scratch, Change* changes
    ) noexcept nogil:
        cdef Index row, index, total = round.centroids.count
        cdef int32_t* everyone = <int32_t*>(scratch + self.everyone)
        cdef double* roughs = <double*>(scratch + self.roughs)
        cdef const double* point
        for index in range(total):
            everyone[index] = <int32_t>index
        for row in range(count):
            point = read_rows(&round.points, first + row, 1, <double*>(scratch + self.tile))
            changes[row].label = <int32_t>nearest_among(
                point, &round.centroids, everyone, total, roughs, round.ties
            )
