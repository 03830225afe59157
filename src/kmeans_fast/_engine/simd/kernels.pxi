# The instruction sets' routines, and which table of them is in use.

cdef extern from "simd/kernels.h" namespace "kmeans_fast" nogil:
    enum:
        tile_points, screen_radius, run_centroids, segment_columns, untold
        head_axes, head_columns, head_bin_shift

    int32_t lane_of(int32_t pair)
    int32_t centroid_of(int32_t pair)

    struct Extent:
        double largest, smallest

    struct Nearest:
        double* best
        double* second
        double* index

    struct Change:
        int32_t row, label

    struct SlackCentroids:
        const int16_t* coordinates
        const int32_t* biases
        ptrdiff_t count
        float error, nearest_far

    struct SlackBlock:
        const int16_t* packed
        const int32_t* labels
        float* slack
        ptrdiff_t width

    struct Scaling:
        float step, square, length, residual

    struct PairCentroids:
        const char* packed
        const Scaling* scalings
        ptrdiff_t count, stride, width
        int group_shift

    struct HeadCentroids:
        const int32_t* table
        const int32_t* indices
        const int32_t* places
        const int32_t* bin_starts
        ptrdiff_t count, stride
        float error

    struct Candidate:
        int32_t pair
        float lower

    struct Stretch:
        const char* start
        ptrdiff_t size

    struct PairTile:
        const char* packed
        ptrdiff_t stride
        const Scaling* scalings
        const int32_t* labels
        float* uppers
        uint16_t* bounds
        unsigned live, open
        int32_t* groups
        ptrdiff_t group_count
        int32_t* pairs
        int32_t* dots
        int32_t* starts
        int32_t* transposed
        Candidate* candidates
        Stretch* ahead

    cppclass Kernels:
        const char* name
        void survey_doubles(const double*, ptrdiff_t, Extent*) const
        void survey_floats(const float*, ptrdiff_t, Extent*) const
        double rough_distance(const double*, const double*, ptrdiff_t) const
        void tile_nearest(
            const double*, ptrdiff_t, const double*, ptrdiff_t, ptrdiff_t, Nearest*
        ) const
        void tile_distances(const double*, const double*, ptrdiff_t, ptrdiff_t, double*) const
        void pack_values(const double*, const double*, double, ptrdiff_t, int16_t*) const
        ptrdiff_t wear_slack(const SlackBlock*, ptrdiff_t, const float*, int32_t*) const
        ptrdiff_t screen_slack(
            const SlackBlock*, const SlackCentroids*, int32_t*, ptrdiff_t, int32_t*, Change*
        ) const
        void place_doubles(const double*, const double*, double, ptrdiff_t, float*) const
        void place_floats(const float*, const float*, float, ptrdiff_t, float*) const
        void pack_row(float*, ptrdiff_t, int, bint, char*, Scaling*) const
        void wear_pairs(PairTile*, const float*, const uint16_t*, ptrdiff_t) const
        ptrdiff_t screen_pairs(PairTile*, const PairCentroids*, int) const
        void project_row(const double*, const double*, const double*, ptrdiff_t, double*) const
        ptrdiff_t screen_heads(
            PairTile*, const PairCentroids*, const int16_t*, const HeadCentroids*
        ) const
        void widen_floats(const float*, ptrdiff_t, double*) const
        void widen_bytes(const uint8_t*, ptrdiff_t, double*) const
        void prefetch_bytes(const char*, ptrdiff_t) const

    const Kernels* const* usable_kernels()

cdef const Kernels* kernels = usable_kernels()[0]


def instruction_sets():
    """Return the instruction sets that run on this machine, best first."""
    names = []
    while usable_kernels()[len(names)] != NULL:
        names.append(usable_kernels()[len(names)].name.decode("ascii"))
    return names


def instruction_set():
    """Return the instruction set in use."""
    return kernels.name.decode("ascii")


def use_instruction_set(name):
    """Switch to one of instruction_sets(). No call may be running."""
    global kernels
    kernels = usable_kernels()[<int>instruction_sets().index(name)]
