# For wide rows or many centroids. Rows and centroids are packed to 8 or 16 bits and multiplied in
# tiles; close candidates are measured in float64. After the first round the rows are sorted by
# label, so that a bundle of neighbouring ones is near the same few centroids, and each bundle keeps
# a uint16 bound for each centroid (Elkan 2003 keeps one for each row).
# Uses: simd/kernels, base/buffers, base/rows, base/distances, base/scratch, base/team,
#   assign/gauge, assign/origins, assign/strategy, assign/contests

cdef float LARGEST_BOUND = 65535
# A larger bundle shares its bounds among more rows: they take less memory, and rule out less.
cdef Py_ssize_t MOST_BUNDLE_ROWS = 1024
# A bundle holds up to this share of an average cluster, if memory does not ask for more.
cdef double BUNDLE_SHARE = 0.25
# What any bundle costs in a round, as so many bytes of bounds.
cdef double LEAST_BOUNDS_BYTES = 4096
# Up to this width, the distances between centroids rule out enough to be worth measuring.
cdef Py_ssize_t WIDEST_FIRST_BOUNDS = 128
# A row's order, label and upper bound.
cdef Py_ssize_t PLACE_BYTES = 12


cdef inline Py_ssize_t origin_bytes(Py_ssize_t count, Py_ssize_t width, int bits) noexcept nogil:
    """Of an origin, and the centroids packed around it."""
    return (count + 1) * (4 * words_in(width, bits) + sizeof(Factors)) + 12 * width + 256


cdef Py_ssize_t choose_bundle(const Round* round, Gauge gauge, int bits, double budget) noexcept:
    """The rows of a bundle, or 0 if a packed copy and bounds have no room."""
    cdef Py_ssize_t rows = round.points.count, width = round.points.width
    cdef Py_ssize_t count = round.centroids.count, others = gauge.origin_count - 1
    cdef double room = rows * budget - others * origin_bytes(count, width, bits)
    cdef double row_bytes = PLACE_BYTES + 4.0 * tile_size(width, bits) / tile_points
    cdef double bounds_bytes = 2 * round_up(count, tile_points)
    cdef Py_ssize_t places, size = most_screened
    # Larger bundles pay while wearing the bounds costs more than reading the rows.
    while 2 * size <= min(BUNDLE_SHARE * rows / count, MOST_BUNDLE_ROWS):
        if size * row_bytes >= 4 * max(bounds_bytes, LEAST_BOUNDS_BYTES):
            break
        size *= 2
    while size <= MOST_BUNDLE_ROWS:
        places = round_up(rows, size) + others * size
        if places < INT32_MAX and places * (row_bytes + bounds_bytes / size) <= room:
            return size
        size += most_screened
    return 0


@cython.final
cdef class Pairs(Screening):
    """Rows have places: those of one origin lie together, and start a new bundle."""
    cdef int bits, centroid_offset
    cdef Py_ssize_t width, count, bundle_rows, places
    cdef Buffer records, losses, whole_drifts  # see PairCentroids; for each origin
    cdef Buffer spans  # the first place of each origin, and the one after its last row
    cdef Buffer placed_centroids  # during the first round with bounds
    cdef Buffer order, placed_labels, tiles, uppers, bounds
    cdef Part lists, listed, scores, finalist_scores, pairs, rivals, starts, stretches
    cdef Part fresh, fresh_labels, columns, queue, row, roughs

    cdef double row_cost(self, const Round* round) noexcept:
        return 30 + self.width + self.count * (words_in(self.width, self.bits) + 6) / 32.0

    cdef Py_ssize_t place_count(self, const Round* round) noexcept:
        return self.places

    cdef Py_ssize_t block_unit(self) noexcept:
        return self.bundle_rows

    cdef inline Py_ssize_t* span_of(self, Py_ssize_t origin) noexcept nogil:
        return <Py_ssize_t*>self.spans.data + 2 * origin

    cdef void lay_out(self, const Round* round, Layout* layout) noexcept:
        cdef Py_ssize_t total = self.count + 2 * tile_points
        self.lists = add_part(layout, 5 * 4 * total)
        self.listed = add_part(layout, total)
        self.scores = add_part(layout, 2 * 4 * scored_pairs)
        self.finalist_scores = add_part(layout, 4 * total * most_screened)
        self.pairs = add_part(layout, 4 * total * most_screened)
        self.rivals = add_part(layout, 4 * total * most_screened)
        self.starts = add_part(layout, 4 * words_in(self.width, self.bits) * most_screened)
        self.stretches = add_part(layout, sizeof(Stretch) * (self.block_unit() + 2))
        self.fresh = add_part(layout, tiles_in(most_screened) * self.tile_bytes())
        self.fresh_labels = add_part(layout, 4 * most_screened)
        self.columns = add_part(layout, self.column_bytes())
        self.queue = add_part(layout, queue_bytes(self.count))
        self.row = add_part(layout, 8 * self.width)
        self.roughs = add_part(layout, 8 * total)

    cdef inline Py_ssize_t record_words(self) noexcept nogil:
        return factor_words + words_in(self.width, self.bits)

    cdef inline Py_ssize_t tile_bytes(self) noexcept nogil:
        return 4 * tile_size(self.width, self.bits)

    cdef inline Py_ssize_t column_bytes(self) noexcept nogil:
        return 4 * tile_points * round_up(self.width, 4)

    cdef int allocate(
        self,
        const Round* round,
        Gauge gauge,
        int bits,
        Py_ssize_t bundle_rows,
        Pairs opening,
        Team team,
    ) except -1:
        """`bundle_rows` is 0 for no bounds. `opening` is the first round's, if that was a Pairs."""
        self.begin(round, gauge)
        self.width, self.count, self.bits = round.points.width, round.centroids.count, bits
        cdef Py_ssize_t origin, origins = gauge.origin_count, rows = round.points.count
        self.records = Buffer(4 * origins * (self.count + 1) * self.record_words(), True)
        self.losses, self.spans = Buffer(4 * origins), Buffer(2 * sizeof(Py_ssize_t) * origins)
        self.whole_drifts = Buffer(2 * round_up(self.count + 1, tile_points), True)
        cdef int32_t* last
        cdef Factors never = Factors(INFINITY, 0, 0, 0)
        for origin in range(origins):
            last = self.table_of(origin).records + self.count * self.record_words()
            memcpy(last, &never, sizeof(Factors))
        self.places = self.span_of(0)[1] = rows
        self.span_of(0)[0] = 0
        self.reorders = origins > 1
        self.keeps_packed = bundle_rows > 0
        self.bundle_rows = bundle_rows or most_screened
        if opening is not None:
            self.order, self.spans, self.places = opening.order, opening.spans, opening.places
        elif self.reorders:
            self.sort_by_origin(round, team)
        if self.keeps_packed:
            self.sort_by_label(round)
            if bits == 16 and self.width <= WIDEST_FIRST_BOUNDS:
                self.place_centroids(round)
        return 0

    cdef int place_centroids(self, const Round* round) except -1:
        cdef Py_ssize_t tile, lane, tiles = tiles_in(round_up(self.count, most_screened))
        cdef Placing placing = self.gauge.placing(&round.centroids, 0)
        cdef ptrdiff_t rows[tile_points]
        self.placed_centroids = Buffer(tiles * self.column_bytes())
        for tile in range(tiles):
            for lane in range(tile_points):
                rows[lane] = min(tile * tile_points + lane, self.count - 1)
            kernels.place_centroids(
                &placing, rows, <float*>(self.placed_centroids.data + tile * self.column_bytes())
            )
        return 0

    cdef int finish(self) except -1:
        self.placed_centroids = None
        return 0

    cdef inline PairCentroids table_of(self, Py_ssize_t origin) noexcept nogil:
        cdef Py_ssize_t first = origin * (self.count + 1)
        cdef const float* placed = NULL
        if self.placed_centroids is not None:
            placed = <const float*>self.placed_centroids.data
        return PairCentroids(
            <int32_t*>self.records.data + first * self.record_words(),
            <const uint16_t*>self.whole_drifts.data,
            self.count,
            self.width,
            self.bits,
            (<float*>self.losses.data)[origin],
            placed,
        )

    cdef Py_ssize_t packing_bytes(self) noexcept:
        return self.column_bytes() + self.tile_bytes()

    cdef void pack_centroids(
        self, const Rows* centroids, ptrdiff_t* indices, Py_ssize_t count, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t origin, at
        cdef Placing placing
        cdef PairCentroids table
        cdef int32_t* tile = <int32_t*>(scratch + self.column_bytes())
        for at in range(count, tile_points):
            indices[at] = indices[count - 1]
        for origin in range(self.gauge.origin_count):
            placing, table = self.gauge.placing(centroids, origin), self.table_of(origin)
            kernels.pack_centroids(&placing, indices, <float*>scratch, tile, &table)

    cdef int prepare(self, const Round* round, Team team) except -1:
        self.follow(round, team, self.centroid_offset != kernels.centroid_offset)
        self.centroid_offset = kernels.centroid_offset
        cdef uint16_t* whole_drifts = <uint16_t*>self.whole_drifts.data
        cdef const float* drifts = self.drifts()
        cdef Py_ssize_t index
        for index in range(self.count):
            whole_drifts[index] = <uint16_t>min(drifts[index] + (drifts[index] > 0), LARGEST_BOUND)
        cdef PairCentroids table
        for index in range(self.gauge.origin_count if self.bits == 16 else 0):
            table = self.table_of(index)
            (<float*>self.losses.data)[index] = kernels.centroid_loss(&table)
        return 0

    cdef int sort_by_origin(self, const Round* round, Team team) except -1:
        cdef Py_ssize_t row, origin, rows = round.points.count
        cdef int32_t* origins = round.labels  # They are not in use yet.
        find_origins(&round.points, self.gauge, origins, team)
        memset(self.spans.data, 0, self.spans.size)
        for row in range(rows):
            self.span_of(origins[row])[1] += 1
        self.places = 0
        for origin in range(self.gauge.origin_count):
            self.span_of(origin)[0] = self.places
            self.places += round_up(self.span_of(origin)[1], most_screened)
            self.span_of(origin)[1] = self.span_of(origin)[0]
        self.order = Buffer(4 * self.places, True)
        for row in range(rows):
            (<int32_t*>self.order.data)[self.span_of(origins[row])[1]] = <int32_t>row
            self.span_of(origins[row])[1] += 1
        self.order.final = True
        memset(round.labels, 255, 4 * round_up(rows, tile_points))
        return 0

    cdef int sort_by_label(self, const Round* round) except -1:
        """A counting sort of each origin's rows. The round then packs them in their new order."""
        cdef Py_ssize_t origin, place, row, first = 0, places = 0
        cdef Py_ssize_t* span
        for origin in range(self.gauge.origin_count):
            places += round_up(self.span_of(origin)[1] - self.span_of(origin)[0], self.bundle_rows)
        cdef Buffer order = Buffer(4 * places, True), counts = Buffer(4 * (self.count + 1))
        self.placed_labels = Buffer(4 * places, True)
        cdef const int32_t* before = self.row_order()
        cdef int32_t* starts = <int32_t*>counts.data
        cdef int32_t* placed_labels = <int32_t*>self.placed_labels.data
        cdef int32_t label
        for origin in range(self.gauge.origin_count):
            span = self.span_of(origin)
            memset(starts, 0, counts.size)
            starts[0] = <int32_t>first
            for place in range(span[0], span[1]):
                starts[round.labels[row_in(before, place)] + 1] += 1
            for label in range(self.count):
                starts[label + 1] += starts[label]
                for place in range(starts[label], starts[label + 1]):
                    placed_labels[place] = label
            for place in range(span[0], span[1]):
                row = row_in(before, place)
                (<int32_t*>order.data)[starts[round.labels[row]]] = <int32_t>row
                starts[round.labels[row]] += 1
            span[0], span[1] = first, first + span[1] - span[0]
            first = round_up(span[1], self.bundle_rows)
        self.order, self.places = order, places
        self.tiles = Buffer(tiles_in(places) * self.tile_bytes())
        self.order.final = self.tiles.final = True
        self.uppers = Buffer(4 * places)
        self.bounds = Buffer(2 * (places // self.bundle_rows) * round_up(self.count, tile_points))
        return 0

    cdef inline const int32_t* row_order(self) noexcept nogil:
        if self.order is None:
            return NULL
        return <const int32_t*>self.order.data

    cdef Py_ssize_t relabel(
        self, const Round* round, Py_ssize_t first, Py_ssize_t count, char* scratch, Change* changes
    ) noexcept nogil:
        cdef bint packs = round.is_first or not self.keeps_packed
        cdef Contests contests = Contests(
            round,
            self.drifts(),
            first,
            first,
            self.row_order(),
            NULL,
            changes,
            <int32_t*>(scratch + self.queue),
            0,
            <double*>(scratch + self.row),
            <double*>(scratch + self.roughs),
        )
        if self.keeps_packed:
            contests.placed_labels = <int32_t*>self.placed_labels.data
        cdef PairWork work = self.work_space(scratch, &contests)
        cdef Py_ssize_t rows, origin = 0, place = first
        cdef Py_ssize_t step = self.bundle_rows
        cdef PairCentroids table
        cdef Bundle bundle
        while place < first + count:
            while place >= self.span_of(origin)[1]:
                origin += 1
            rows = min(step, self.span_of(origin)[1] - place)
            bundle = self.bundle_at(round, place, rows, scratch)
            if packs:
                self.pack(round, origin, place, &bundle, scratch)
            work.ahead = self.next_reads(round, place + step, step, packs, scratch)
            table, contests.bundle = self.table_of(origin), place
            kernels.screen_pairs(&bundle, &table, &work)
            place += step
        settle_contests(&contests)
        return contests.changes - changes

    cdef PairWork work_space(self, char* scratch, Contests* contests) noexcept nogil:
        cdef Py_ssize_t total = self.count + 2 * tile_points
        cdef PairWork work
        work.list = <int32_t*>(scratch + self.lists)
        work.finalists, work.candidates = work.list + total, work.list + 2 * total
        work.masks, work.gaps = <uint32_t*>work.list + 3 * total, <float*>work.list + 4 * total
        work.listed = <uint8_t*>(scratch + self.listed)
        memset(work.listed, 0, total)
        work.scores = <float*>(scratch + self.scores)
        work.run_scores = work.scores + <Py_ssize_t>scored_pairs
        work.finalist_scores = <float*>(scratch + self.finalist_scores)
        work.pairs = <int32_t*>(scratch + self.pairs)
        work.rivals = <int32_t*>(scratch + self.rivals)
        work.starts = <int32_t*>(scratch + self.starts)
        work.credit = most_screened
        work.report, work.listener = enter_contest, contests
        return work

    cdef Bundle bundle_at(
        self, const Round* round, Py_ssize_t place, Py_ssize_t rows, char* scratch
    ) noexcept nogil:
        if self.keeps_packed:
            return Bundle(
                self.tile_at(place),
                rows,
                <const int32_t*>self.placed_labels.data + place,
                <float*>self.uppers.data + place,
                self.bounds_at(place),
                round.is_first,
            )
        cdef int32_t* labels = <int32_t*>(scratch + self.fresh_labels)
        cdef Py_ssize_t row
        for row in range(most_screened):
            labels[row] = round.labels[row_in(self.row_order(), place + min(row, rows - 1))]
        return Bundle(<const int32_t*>(scratch + self.fresh), rows, labels, NULL, NULL, False)

    cdef inline const int32_t* tile_at(self, Py_ssize_t place) noexcept nogil:
        return <int32_t*>self.tiles.data + place // tile_points * tile_size(self.width, self.bits)

    cdef inline uint16_t* bounds_at(self, Py_ssize_t place) noexcept nogil:
        cdef Py_ssize_t bundle = place // self.bundle_rows
        return <uint16_t*>self.bounds.data + bundle * round_up(self.count, tile_points)

    cdef void pack(
        self, const Round* round, Py_ssize_t origin, Py_ssize_t place, Bundle* bundle, char* scratch
    ) noexcept nogil:
        cdef Placing placing = self.gauge.placing(&round.points, origin)
        cdef ptrdiff_t rows[tile_points]
        cdef Py_ssize_t tile, lane, last = place + bundle.row_count - 1
        for tile in range(tiles_in(round_up(bundle.row_count, most_screened))):
            for lane in range(tile_points):
                rows[lane] = row_in(self.row_order(), min(place + tile * tile_points + lane, last))
            kernels.pack_points(
                &placing,
                rows,
                self.bits,
                <float*>(scratch + self.columns),
                <int32_t*>bundle.tiles + tile * tile_size(self.width, self.bits),
            )

    cdef Ahead next_reads(
        self, const Round* round, Py_ssize_t place, Py_ssize_t rows, bint packs, char* scratch
    ) noexcept nogil:
        """What the bundle at this place will read."""
        cdef Stretch* first = <Stretch*>(scratch + self.stretches)
        cdef Py_ssize_t row, size = self.width * round.points.item_size
        rows = min(rows, self.places - place)
        if rows <= 0:
            return Ahead(first, first)
        if not packs:
            size = tiles_in(rows) * self.tile_bytes()
            first[0] = Stretch(<const char*>self.tile_at(place), size)
            first[1] = Stretch(<const char*>self.bounds_at(place), 2 * self.count)
            return Ahead(first, first + 2)
        if self.order is None:
            first[0] = Stretch(round.points.data + place * size, rows * size)
            return Ahead(first, first + 1)
        for row in range(rows):
            first[row] = whole_lines(round.points.data + self.row_order()[place + row] * size, size)
        return Ahead(first, first + rows)


cdef inline Stretch whole_lines(const char* start, Py_ssize_t size) noexcept nogil:
    """A stretch is fetched in steps of a line, so this one reaches the line of the last byte."""
    return Stretch(start, size + <size_t>start % LINE)
