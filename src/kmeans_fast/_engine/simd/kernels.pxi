# The instruction sets' routines, and which table of them is in use.

cdef extern from "<simd/rows.h>" namespace "kmeans_fast" nogil:
    enum class ValueKind(int):
        float64, float32, float16, uint8, int8

    struct Rows:
        const char* data
        ptrdiff_t count, width
        ValueKind kind

    ptrdiff_t value_bytes(const Rows& rows)
    const char* row_address(const Rows& rows, ptrdiff_t row)
    Rows rows_over(const double* values, ptrdiff_t count, ptrdiff_t width)

cdef extern from "<simd/digits.h>" namespace "kmeans_fast" nogil:
    struct Weight:
        int lowest, count
        int64_t factors[8]

    uint64_t bits_of(double value)
    uint64_t split_double(double value, int* power)
    int64_t take_digit(double& rest, double rounder)
    Weight split_weight(double value, int bits, int exponent, int digits)

cdef extern from "<simd/ranking_kernels.h>" namespace "kmeans_fast" nogil:
    enum:
        panel_centroids, band_rows, row_steps

    struct Rounded:
        double length, square
        float step

    struct Panels:
        const int32_t* words
        const float* steps
        const float* squares
        ptrdiff_t count, word_count

    cppclass RankingKernels:
        void round_row(
            const double*, const double*, double, ptrdiff_t, double*, int32_t*, Rounded*
        ) const
        void score_rows(const Panels*, const int32_t*, const Rounded*, ptrdiff_t, float*) const
        void fold_scores(const float*, ptrdiff_t, ptrdiff_t, float*) const
        ptrdiff_t list_scores(const float*, ptrdiff_t, float, int32_t*) const
        void measure_listed(
            const double*, const double*, ptrdiff_t, const int32_t*, ptrdiff_t, double*
        ) const

cdef extern from "<simd/kernels.h>" namespace "kmeans_fast" nogil:
    enum:
        tile_points, filter_radius, run_centroids, untold, scored_pairs, most_filtered
        factor_words, least_steps

    ptrdiff_t words_in(ptrdiff_t width, int bits)
    ptrdiff_t tile_size(ptrdiff_t width, int bits)

    struct Extent:
        double largest, smallest

    struct Nearest:
        double* best
        double* second
        double* index

    struct Change:
        int32_t row, label

    struct HamerlyCentroids:
        const int16_t* coordinates
        const int32_t* biases
        ptrdiff_t count
        float error, nearest_far

    struct HamerlyBlock:
        const int16_t* packed
        const int32_t* labels
        float* slack
        ptrdiff_t width

    struct Placing:
        Rows rows
        ptrdiff_t width
        const double* centre
        const float* float_centre
        double scale

    struct Factors:
        float square, step, length, residual

    struct Extremes:
        float loss, shortest, longest

    struct PairCentroids:
        int32_t* records
        const uint16_t* drifts
        ptrdiff_t count, width
        int bits
        Extremes* extremes
        float* lengths

    struct Prefixes:
        const int32_t* axes
        ptrdiff_t row_width
        float unit
        ptrdiff_t least_unpruned
        PairCentroids centroids

    struct Bundle:
        const int32_t* tiles
        const int32_t* prefix_tiles
        ptrdiff_t row_count
        const int32_t* labels
        float* uppers
        uint16_t* bounds
        bint is_new

    struct Stretch:
        const char* start
        ptrdiff_t size

    struct Ahead:
        Stretch* next
        Stretch* end

    struct PairWork:
        int32_t* list
        int32_t* finalists
        int32_t* candidates
        uint32_t* masks
        float* gaps
        uint8_t* listed
        float* scores
        float* run_scores
        float* finalist_scores
        int32_t* pairs
        int32_t* rivals
        int32_t* starts
        Ahead ahead
        void (*report)(void*, ptrdiff_t, const int32_t*, ptrdiff_t) noexcept nogil
        void* listener

    struct Ledger:
        int64_t* table
        uint8_t* touched
        ptrdiff_t width, stride
        int digits, leading
        const double* rounders
        double* rests

    struct Moves:
        Rows points
        const double* weights
        const int32_t* labels
        ptrdiff_t first
        const Change* changes
        ptrdiff_t count, lookahead

    uint64_t scramble(uint64_t word)

    cppclass SearchKernels:
        double square_between(const double*, const double*, ptrdiff_t) const
        void pull(const double*, double, ptrdiff_t, double*) const
        uint64_t hash_values(const double*, const uint64_t*, ptrdiff_t) const

    cppclass Kernels:
        SearchKernels search
        const char* name
        int byte_products, centroid_offset
        RankingKernels ranking
        void survey_values(const Rows*, ptrdiff_t, ptrdiff_t, Extent*) const
        void widen_values(const Rows*, ptrdiff_t, ptrdiff_t, double*) const
        double rough_distance(const double*, const double*, ptrdiff_t) const
        float float_distance(const float*, const float*, ptrdiff_t) const
        void follow_rows(const double*, ptrdiff_t, ptrdiff_t, double*, double*) const
        void double_table(
            const double*, const int32_t*, ptrdiff_t, const double*, ptrdiff_t, ptrdiff_t,
            ptrdiff_t, double*,
        ) const
        void float_table(
            const float*, const int32_t*, ptrdiff_t, const float*, ptrdiff_t, ptrdiff_t,
            ptrdiff_t, double*,
        ) const
        void gather_tile(const Rows*, const ptrdiff_t*, ptrdiff_t, double*) const
        void tile_nearest(
            const double*, ptrdiff_t, const double*, ptrdiff_t, ptrdiff_t, Nearest*
        ) const
        void tile_distances(
            const double*, const double*, const int32_t*, ptrdiff_t, ptrdiff_t, double*
        ) const
        void pack_values(const double*, const double*, double, ptrdiff_t, int16_t*) const
        unsigned keep_centroids(const int16_t*, ptrdiff_t, ptrdiff_t, int16_t*, int32_t*) const
        ptrdiff_t loosen_slack(
            const HamerlyBlock*, ptrdiff_t, const float*, ptrdiff_t, int32_t*
        ) const
        ptrdiff_t filter_hamerly(
            const HamerlyBlock*, const HamerlyCentroids*, int32_t*, ptrdiff_t, int32_t*, Change*
        ) const
        void pack_points(const Placing*, const ptrdiff_t*, int, float*, int32_t*) const
        void pack_centroids(
            const Placing*, const ptrdiff_t*, float*, int32_t*, const PairCentroids*
        ) const
        void measure_centroids(const PairCentroids*) const
        void nearest_anchors(
            const Placing*, ptrdiff_t, ptrdiff_t, const float*, ptrdiff_t, float*, uint8_t*
        ) const
        void filter_pairs(const Bundle*, const PairCentroids*, const Prefixes*, PairWork*) const
        void pack_point_prefixes(const Prefixes*, float*, int32_t*, int32_t*) const
        void pack_centroid_prefixes(
            const Prefixes*, const ptrdiff_t*, float*, int32_t*, int32_t*
        ) const
        void multiply_tile(
            const float*, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t, const float*, float*
        ) const
        int64_t move_points(const Ledger*, const Moves*) const
        void drain_digits(int64_t*, int64_t*, ptrdiff_t) const
        bint divide_leading(
            const int64_t*, const Ledger*, const double*, double, double*, uint64_t*
        ) const
        ptrdiff_t place_means(const Ledger*, ptrdiff_t, ptrdiff_t, const double*, double*) const
        void take_roots(double*, ptrdiff_t) const
        void add_roots(const double*, const int32_t*, ptrdiff_t, const double*, uint64_t*) const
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
