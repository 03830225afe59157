# Nearly the principal axes of a round's centroids, a tile of them at a time, by power steps. Their
# quality only decides how much the prefixes can rule out.
# Uses: simd/kernels, base/buffers, base/rows, assign/quantiser

# More centroids, and more steps, give better axes. One thread finds them.
cdef Index AXES_CENTROIDS = 1024
cdef int POWER_STEPS = 1
# Values are clamped to this many radii of the quantiser, so that no power of them overflows.
cdef double AXES_REACH = 8


cdef inline float in_radii(Quantiser quantiser, const double* row, Index column) noexcept nogil:
    cdef double value = row[column] - quantiser.origin(0, 0)[column]
    value *= quantiser.scale / filter_radius
    return <float>(min(value, AXES_REACH) if value > -AXES_REACH else -AXES_REACH)


cdef inline float* floats_of(Buffer buffer) noexcept nogil:
    return <float*>buffer.data


@cython.final
cdef class Axes:
    """Rows here are in radii of the quantiser, and are padded with zeros to `stride` columns."""
    cdef Index count, width, stride, sample_count
    cdef Buffer rows  # the axes so far
    cdef Buffer sample  # some of the centroids
    cdef Buffer coordinates  # [centroid of the sample][axis of the latest tile]
    cdef Buffer tile, product, overlaps

    cdef int begin(self, const Rows* centroids, Quantiser quantiser, Index most) except -1:
        self.width, self.stride = centroids.width, round_up(centroids.width, tile_points)
        self.sample_count = round_up(min(centroids.count, AXES_CENTROIDS), tile_points)
        self.rows = Buffer(4 * most * self.stride)
        self.sample = Buffer(4 * self.sample_count * self.stride, True)
        self.coordinates = Buffer(4 * self.sample_count * tile_points)
        self.tile = Buffer(4 * self.stride * tile_points)
        self.product, self.overlaps = Buffer(self.tile.size), Buffer(4 * most * tile_points)
        cdef Index index, column
        cdef const double* centroid
        cdef float* row
        for index in range(self.sample_count):
            centroid = read_rows(centroids, index * centroids.count // self.sample_count, 1, NULL)
            row = floats_of(self.sample) + index * self.stride
            for column in range(self.width):
                row[column] = in_radii(quantiser, centroid, column)
        return 0

    @staticmethod
    cdef double tile_cost(const Rows* centroids) noexcept:
        """The cycles of one call of `grow`."""
        cdef double products = <double>min(centroids.count, AXES_CENTROIDS) * centroids.width
        return (2 * POWER_STEPS + 1) * products * tile_points * 5 / kernels.byte_products

    cdef void grow(self) noexcept nogil:
        """Add a tile of axes. They start from centroids that no earlier tile started from."""
        cdef float* tile = floats_of(self.tile)
        cdef const float* sample = floats_of(self.sample)
        cdef Index lane, column, index, stride = self.stride
        for lane in range(tile_points):
            index = probed_row(self.count + lane, self.sample_count)
            for column in range(stride):
                tile[column * tile_points + lane] = sample[index * stride + column]
        self.make_orthonormal()
        for _ in range(POWER_STEPS):
            self.find_coordinates()
            kernels.multiply_tile(
                sample, stride, 1, self.sample_count, stride, floats_of(self.coordinates), tile
            )
            self.make_orthonormal()
        self.make_orthonormal()  # Much may have cancelled the first time.
        self.find_coordinates()
        for lane in range(tile_points):
            for column in range(stride):
                floats_of(self.rows)[self.count * stride + column] = (
                    tile[column * tile_points + lane]
                )
            self.count += 1

    cdef void find_coordinates(self) noexcept nogil:
        kernels.multiply_tile(
            floats_of(self.sample), self.sample_count, self.stride, self.width, 1,
            floats_of(self.tile), floats_of(self.coordinates),
        )

    cdef void make_orthonormal(self) noexcept nogil:
        """Gram-Schmidt: the tile against the earlier axes, then each lane against those before."""
        cdef float* tile = floats_of(self.tile)
        cdef float* product = floats_of(self.product)
        cdef float* overlaps = floats_of(self.overlaps)
        cdef const float* rows = floats_of(self.rows)
        cdef Index at, lane, other
        kernels.multiply_tile(rows, self.count, self.stride, self.width, 1, tile, overlaps)
        kernels.multiply_tile(rows, self.stride, 1, self.count, self.stride, overlaps, product)
        for at in range(self.stride * tile_points):
            tile[at] -= product[at]
        # The same steps on the lanes' products with each other give the mixture that does it.
        cdef float mixture[tile_points * tile_points]
        cdef double mixed[tile_points][tile_points]
        cdef double products[tile_points][tile_points]
        cdef double share, square
        kernels.multiply_tile(tile, tile_points, 1, self.width, tile_points, tile, overlaps)
        for lane in range(tile_points):
            for other in range(tile_points):
                products[lane][other] = overlaps[lane * tile_points + other]
                mixed[lane][other] = lane == other
        for lane in range(tile_points):
            square = products[lane][lane]
            # A lane of which nothing is left stays zero.
            if not square > 1e-6 * overlaps[lane * (tile_points + 1)] + 1e-24:
                square = INFINITY
            for other in range(lane + 1, tile_points):
                share = products[other][lane] / square
                for at in range(tile_points):
                    products[other][at] -= share * products[lane][at]
                    mixed[other][at] -= share * mixed[lane][at]
            for at in range(tile_points):
                mixture[at * tile_points + lane] = <float>(mixed[lane][at] / sqrt(square))
        kernels.multiply_tile(tile, self.stride, tile_points, tile_points, 1, mixture, product)
        memcpy(tile, product, self.tile.size)
