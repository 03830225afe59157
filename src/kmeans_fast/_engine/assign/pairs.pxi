# For wide rows or many centroids. Rows and centroids are packed to 8 or 16 bits and multiplied in
# tiles; close candidates are measured in float64. Once there are labels to go by, the rows are
# sorted by them, so that a bundle of neighbouring ones is near the same few centroids, and each
# bundle keeps a uint16 bound for each centroid (Elkan 2003 keeps one for each row).
# Uses: simd/kernels, base/buffers, base/distances, base/scratch, base/thread_pool,
#   assign/quantiser, assign/floats, assign/strategy, assign/near_ties, assign/places,
#   assign/prefixes

cdef float LARGEST_BOUND = 65535
# Eight bits leave many near ties. Sixteen leave enough to be worth float32 copies of the centroids
# only from this many rows for each.
cdef Index LEAST_FLOAT32_ROWS = 256


@cython.final
@cython.auto_pickle(True)
cdef class Pairs(Filtering):
    cdef int bits, centroid_offset
    cdef Index width, count, bundle_rows
    cdef Places places
    cdef PrefixStore prefixes  # or None
    cdef Buffer records, extremes, lengths  # see PairCentroids; for each origin
    cdef Buffer whole_drifts
    cdef Buffer tiles, uppers, bounds
    cdef Part lists, listed, scores, finalist_scores, pairs, rivals, starts, stretches
    cdef Part fresh, fresh_prefixes, fresh_labels, fresh_uppers, fresh_bounds
    cdef Part columns, rounded, queue, row, roughs

    cdef double row_cost(self, const Round* round) noexcept:
        return 30 + self.width + self.count * (words_in(self.width, self.bits) + 6) / 32.0

    cdef Index place_count(self, const Round* round) noexcept:
        return self.places.count

    cdef Index block_unit(self) noexcept:
        return self.bundle_rows

    cdef void lay_out(self, const Round* round, Layout* layout) noexcept:
        cdef Index total = self.count + 2 * tile_points
        self.lists = add_part(layout, 5 * 4 * total)
        self.listed = add_part(layout, total)
        self.scores = add_part(layout, 2 * 4 * scored_pairs)
        self.finalist_scores = add_part(layout, 4 * total * most_filtered)
        self.pairs = add_part(layout, 4 * total * most_filtered)
        self.rivals = add_part(layout, 4 * total * most_filtered)
        self.starts = add_part(layout, 4 * (words_in(self.width, self.bits) + 1) * most_filtered)
        self.stretches = add_part(layout, sizeof(Stretch) * (self.block_unit() + 3))
        self.fresh = add_part(layout, tiles_in(most_filtered) * self.tile_bytes())
        self.fresh_labels = add_part(layout, 4 * most_filtered)
        self.columns = add_part(layout, self.column_bytes())
        self.queue = add_part(layout, queue_bytes(self.count))
        self.row = add_part(layout, 8 * self.width)
        self.roughs = add_part(layout, 8 * total)
        if self.prefixes is not None:
            self.rounded = add_part(layout, 4 * tile_size(self.width, 16))
            self.fresh_prefixes = add_part(
                layout, tiles_in(most_filtered) * self.prefixes.tile_bytes()
            )
            self.fresh_uppers = add_part(layout, 4 * most_filtered)
            self.fresh_bounds = add_part(layout, 2 * total)

    cdef inline Index record_words(self) noexcept nogil:
        return factor_words + words_in(self.width, self.bits)

    cdef inline Index tile_bytes(self) noexcept nogil:
        return 4 * tile_size(self.width, self.bits)

    cdef inline Index column_bytes(self) noexcept nogil:
        return 4 * tile_points * round_up(self.width, 4)

    cdef int allocate(
        self, const Round* round, Quantiser quantiser, int bits, Places places
    ) except -1:
        """For rounds without bounds."""
        self.begin(round, quantiser)
        self.width, self.count, self.bits = round.points.width, round.centroids.count, bits
        self.records = new_records(quantiser.origin_count, self.count, self.width, bits)
        if bits == 8 or round.points.count >= LEAST_FLOAT32_ROWS * self.count:
            self.floats = FloatCentroids.for_rows(&round.points, self.count)
        self.extremes = Buffer(sizeof(Extremes) * quantiser.origin_count, True)
        self.lengths = Buffer(4 * quantiser.origin_count * round_up(self.count, tile_points), True)
        self.whole_drifts = Buffer(2 * round_up(self.count + 1, tile_points), True)
        self.places, self.bundle_rows = places, most_filtered
        return 0

    cdef bint reorders(self) noexcept nogil:
        return self.places.order is not None

    cdef int keep_tiles(self) except -1:
        self.keeps_packed = True
        cdef Index places = round_up(self.places.count, most_filtered)
        self.tiles = Buffer(tiles_in(places) * self.tile_bytes())
        self.tiles.final = True
        return 0

    cdef int keep_bounds(self, const Round* round, Index bundle_rows, ThreadPool pool) except -1:
        """The round packs the rows in their new order."""
        self.bundle_rows = bundle_rows
        self.places = self.places.by_label(round, self.quantiser, bundle_rows, pool)
        self.keep_tiles()
        cdef Index places = self.places.count
        self.uppers = Buffer(4 * places)
        self.bounds = Buffer(2 * (places // bundle_rows) * round_up(self.count, tile_points))
        return 0

    cdef int try_prefixes(
        self, const Round* round, Index most, bint is_forced, ThreadPool pool
    ) except -1:
        """Without kept bounds they serve one round, in which the rows are sorted for them."""
        cdef Places places = self.places
        if not self.keeps_packed:
            places = places.by_label(round, self.quantiser, self.bundle_rows, pool)
        self.prefixes = choose_prefixes(
            round, self.quantiser, places.rows(), self.bits, most, is_forced
        )
        if self.prefixes is not None:
            self.places = places
            if self.keeps_packed:
                self.prefixes.tiles = Buffer(tiles_in(places.count) * self.prefixes.tile_bytes())
                self.prefixes.tiles.final = True
        return 0

    cdef inline PairCentroids table_of(self, Index origin) noexcept nogil:
        cdef Index first = origin * (self.count + 1)
        return PairCentroids(
            <int32_t*>self.records.data + first * self.record_words(),
            <const uint16_t*>self.whole_drifts.data,
            self.count,
            self.width,
            self.bits,
            <Extremes*>self.extremes.data + origin,
            <float*>self.lengths.data + origin * round_up(self.count, tile_points),
        )

    cdef Index packing_bytes(self) noexcept:
        return self.column_bytes() + 4 * (tile_size(self.width, 16) + tile_size(self.width, 8))

    cdef void pack_centroids(
        self, const Rows* centroids, ptrdiff_t* indices, Index count, char* scratch
    ) noexcept nogil:
        cdef Index origin, at
        cdef Placing placing
        cdef PairCentroids table
        cdef int32_t* tile = <int32_t*>(scratch + self.column_bytes())
        for at in range(count, tile_points):
            indices[at] = indices[count - 1]
        for origin in range(self.quantiser.origin_count):
            placing, table = self.quantiser.placing(centroids, origin), self.table_of(origin)
            kernels.pack_centroids(&placing, indices, <float*>scratch, tile, &table)
        cdef Prefixes prefixes
        if self.prefixes is not None:
            prefixes = self.prefixes.table()
            kernels.pack_centroid_prefixes(
                &prefixes, indices, <float*>scratch, tile, tile + tile_size(self.width, 16)
            )

    cdef int prepare(self, const Round* round, ThreadPool pool) except -1:
        self.follow(round, pool, self.centroid_offset != kernels.centroid_offset)
        self.centroid_offset = kernels.centroid_offset
        cdef uint16_t* whole_drifts = <uint16_t*>self.whole_drifts.data
        cdef const float* drifts = self.drifts()
        cdef Index index
        for index in range(self.count):
            whole_drifts[index] = <uint16_t>min(drifts[index] + (drifts[index] > 0), LARGEST_BOUND)
        cdef PairCentroids table
        for index in range(self.quantiser.origin_count):
            table = self.table_of(index)
            kernels.measure_centroids(&table)
        return 0

    cdef Index relabel(
        self, const Round* round, Index first, Index count, char* scratch, Change* changes
    ) noexcept nogil:
        cdef bint packs = round.is_first or not self.keeps_packed
        cdef NearTies near_ties = NearTies(
            round,
            self.drifts(),
            NULL,
            first,
            first,
            self.places.rows(),
            self.places.own_labels(),
            not packs or self.reorders(),
            changes,
            <int32_t*>(scratch + self.queue),
            0,
            <double*>(scratch + self.row),
            <double*>(scratch + self.roughs),
        )
        if self.floats is not None:
            near_ties.floats = <void*>self.floats
        cdef Prefixes prefix_table
        cdef const Prefixes* prefixes = NULL
        if self.prefixes is not None:
            prefix_table, prefixes = self.prefixes.table(), &prefix_table
        cdef PairWork work = self.work_space(scratch, &near_ties)
        cdef Index rows, origin = 0, place = first
        cdef Index step = self.bundle_rows
        cdef PairCentroids table
        cdef Bundle bundle
        while place < first + count:
            while place >= self.places.span_of(origin)[1]:
                origin += 1
            rows = min(step, self.places.span_of(origin)[1] - place)
            bundle = self.bundle_at(round, place, rows, scratch)
            if packs:
                self.pack(round, origin, place, &bundle, prefixes, scratch)
            work.ahead = self.next_reads(round, place + step, step, packs, scratch)
            table, near_ties.bundle = self.table_of(origin), place
            kernels.filter_pairs(&bundle, &table, prefixes, &work)
            place += step
        check_near_ties(&near_ties)
        if round.has_labels or near_ties.placed_labels == NULL:
            return near_ties.changes - changes
        return self.list_all(first, count, changes)

    cdef Index list_all(self, Index first, Index count, Change* changes) noexcept nogil:
        """A row whose guess was right has no label yet either."""
        cdef Index origin, place, listed = 0
        cdef const Index* span
        for origin in range(self.quantiser.origin_count):
            span = self.places.span_of(origin)
            for place in range(max(span[0], first), min(span[1], first + count)):
                changes[listed].row = <int32_t>(self.places.rows()[place] - first)
                changes[listed].label = self.places.own_labels()[place]
                listed += 1
        return listed

    cdef PairWork work_space(self, char* scratch, NearTies* near_ties) noexcept nogil:
        cdef Index total = self.count + 2 * tile_points
        cdef PairWork work
        work.list = <int32_t*>(scratch + self.lists)
        work.finalists, work.candidates = work.list + total, work.list + 2 * total
        work.masks, work.gaps = <uint32_t*>work.list + 3 * total, <float*>work.list + 4 * total
        work.listed = <uint8_t*>(scratch + self.listed)
        memset(work.listed, 0, total)
        work.scores = <float*>(scratch + self.scores)
        work.run_scores = work.scores + <Index>scored_pairs
        work.finalist_scores = <float*>(scratch + self.finalist_scores)
        work.pairs = <int32_t*>(scratch + self.pairs)
        work.rivals = <int32_t*>(scratch + self.rivals)
        work.starts = <int32_t*>(scratch + self.starts)
        work.report, work.listener = enter_candidates, near_ties
        return work

    cdef Bundle bundle_at(
        self, const Round* round, Index place, Index rows, char* scratch
    ) noexcept nogil:
        cdef Bundle bundle = Bundle(
            <const int32_t*>(scratch + self.fresh), NULL, rows, NULL, NULL, NULL, round.is_first
        )
        cdef int32_t* labels = <int32_t*>(scratch + self.fresh_labels)
        cdef Index row
        if self.keeps_packed:
            bundle.tiles = self.tile_at(place)
        if self.bounds is not None:
            bundle.bounds, bundle.uppers = self.bounds_at(place), <float*>self.uppers.data + place
            if self.prefixes is not None:
                bundle.prefix_tiles = self.prefixes.tile_at(place)
        elif self.prefixes is not None:
            bundle.prefix_tiles = <const int32_t*>(scratch + self.fresh_prefixes)
            bundle.uppers = <float*>(scratch + self.fresh_uppers)
            bundle.bounds, bundle.is_new = <uint16_t*>(scratch + self.fresh_bounds), True
        if self.places.labels is not None:
            bundle.labels = self.places.own_labels() + place
            return bundle
        for row in range(most_filtered):
            labels[row] = round.labels[row_in(self.places.rows(), place + min(row, rows - 1))]
        bundle.labels = labels
        return bundle

    cdef inline const int32_t* tile_at(self, Index place) noexcept nogil:
        return <int32_t*>self.tiles.data + place // tile_points * tile_size(self.width, self.bits)

    cdef inline uint16_t* bounds_at(self, Index place) noexcept nogil:
        cdef Index bundle = place // self.bundle_rows
        return <uint16_t*>self.bounds.data + bundle * round_up(self.count, tile_points)

    cdef void pack(
        self,
        const Round* round,
        Index origin,
        Index place,
        const Bundle* bundle,
        const Prefixes* prefixes,
        char* scratch,
    ) noexcept nogil:
        cdef Placing placing = self.quantiser.placing(&round.points, origin)
        cdef const int32_t* order = self.places.rows()
        cdef ptrdiff_t rows[tile_points]
        cdef Index tile, lane, last = place + bundle.row_count - 1
        for tile in range(tiles_in(round_up(bundle.row_count, most_filtered))):
            for lane in range(tile_points):
                rows[lane] = row_in(order, min(place + tile * tile_points + lane, last))
            kernels.pack_points(
                &placing,
                rows,
                self.bits,
                <float*>(scratch + self.columns),
                <int32_t*>bundle.tiles + tile * tile_size(self.width, self.bits),
            )
            if prefixes != NULL:
                kernels.pack_point_prefixes(
                    prefixes,
                    <float*>(scratch + self.columns),
                    <int32_t*>(scratch + self.rounded),
                    <int32_t*>bundle.prefix_tiles + tile * tile_size(self.prefixes.width, 8),
                )

    cdef Ahead next_reads(
        self, const Round* round, Index place, Index rows, bint packs, char* scratch
    ) noexcept nogil:
        """What the bundle at this place will read."""
        cdef Stretch* first = <Stretch*>(scratch + self.stretches)
        cdef Index row, size = self.width * value_bytes(round.points)
        rows = min(rows, self.places.count - place)
        if rows <= 0:
            return Ahead(first, first)
        if not packs:
            size = tiles_in(rows) * self.tile_bytes()
            first[0] = Stretch(<const char*>self.tile_at(place), size)
            if self.bounds is None:
                return Ahead(first, first + 1)
            first[1] = Stretch(<const char*>self.bounds_at(place), 2 * self.count)
            if self.prefixes is None:
                return Ahead(first, first + 2)
            size = tiles_in(rows) * self.prefixes.tile_bytes()
            first[2] = Stretch(<const char*>self.prefixes.tile_at(place), size)
            return Ahead(first, first + 3)
        cdef const int32_t* order = self.places.rows()
        if order == NULL:
            first[0] = Stretch(round.points.data + place * size, rows * size)
            return Ahead(first, first + 1)
        for row in range(rows):
            first[row] = whole_lines(round.points.data + order[place + row] * size, size)
        return Ahead(first, first + rows)


cdef inline Stretch whole_lines(const char* start, Index size) noexcept nogil:
    """A stretch is fetched in steps of a line, so this one reaches the line of the last byte."""
    return Stretch(start, size + <size_t>start % LINE)
