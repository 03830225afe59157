// Squared distances in float64. A tile is [column][lane]: with a point in each lane, every lane
// follows the contract's order of operations, so the results are the contract's bits.
#pragma once

#include "common.h"

// The last vector of a row of at least one, but for the columns before `column`.
template <class Value>
ALWAYS_INLINE auto last_gaps(const Value* first, const Value* second, ptrdiff_t column,
                             ptrdiff_t width) {
    static constexpr Value places[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const ptrdiff_t last = width - vector_bytes / ptrdiff_t(sizeof(Value));
    return pick_less(load(places), splat(Value(column - last)), splat(Value(0)),
                     subtract(load(first + last), load(second + last)));
}

// Sums in another order, and so is within a factor 1 ± (width + 3) / 2^53 of the true value only;
// in float32, 2^24.
template <class Value>
Value rough_distance(const Value* first, const Value* second, ptrdiff_t width) {
    constexpr int count = vector_bytes / sizeof(Value);
    ptrdiff_t column = 0;
    Value total = 0;
    if (width < 2 * count) {
        for (; column < width; ++column)
            total += (first[column] - second[column]) * (first[column] - second[column]);
        return total;
    }
    decltype(splat(total)) totals[4] = {splat(total), splat(total), splat(total), splat(total)};
    const auto take = [&](auto& part, auto gap) {
        part = add(part, multiply(gap, gap));
        column += count;
    };
    const auto gaps = [&] { return subtract(load(first + column), load(second + column)); };
    while (column + 4 * count <= width)
        for (int part = 0; part < 4; ++part) take(totals[part], gaps());
    while (column + count <= width) take(totals[0], gaps());
    if (column < width) take(totals[1], last_gaps(first, second, column, width));
    return sum_of_lanes<Value>(add(add(totals[0], totals[1]), add(totals[2], totals[3])));
}

// Renews copies of the rows. Gives the root of each row's rough_distance from its old copy, or -1
// if their bits were the same.
void follow_rows(const double* __restrict rows, ptrdiff_t count, ptrdiff_t width,
                 double* __restrict copies, double* __restrict lengths) {
    for (ptrdiff_t row = 0; row < count; ++row, rows += width, copies += width) {
        uint64_t changes = bits_of(rows[0]) ^ bits_of(copies[0]);
        if (changes == 0)
            for (ptrdiff_t column = 1; column < width; ++column)
                changes |= bits_of(rows[column]) ^ bits_of(copies[column]);
        lengths[row] = -1;
        if (changes == 0) continue;
        lengths[row] = sqrt(rough_distance(rows, copies, width));
        in_spans(width, [&](ptrdiff_t first, ptrdiff_t size) LAMBDA_INLINE {
            if (size > 0) memcpy(copies + first, rows + first, size_t(8 * size));
        });
    }
}

// From one row to this many centroids, while another row is fetched.
template <int count, class Value>
ALWAYS_INLINE void rough_squares(const Value* row, const Value* ahead, const Value* centroids,
                                 ptrdiff_t width, ptrdiff_t stride, double* squares) {
    constexpr int step = vector_bytes / sizeof(Value);
    const ptrdiff_t whole = (width - 1) / step * step;
    decltype(splat(Value(0))) totals[count];
    for (int index = 0; index < count; ++index) {
        const auto gap = last_gaps(row, centroids + index * stride, whole, width);
        totals[index] = multiply(gap, gap);
    }
    for (ptrdiff_t column = 0; column < whole; column += step) {
        prefetch_near(ahead + column);
        for (int index = 0; index < count; ++index) {
            const auto gap =
                subtract(load(row + column), load(centroids + index * stride + column));
            totals[index] = add(totals[index], multiply(gap, gap));
        }
    }
    prefetch_near(ahead + width - 1);
    for (int index = 0; index < count; ++index) squares[index] = sum_of_lanes<Value>(totals[index]);
}

// Fills squares[listed row][centroid] as rough_distance would. Rows have 16 columns or more.
template <class Value>
void rough_table(const Value* points, const int32_t* rows, ptrdiff_t row_count,
                 const Value* centroids, ptrdiff_t count, ptrdiff_t width, ptrdiff_t stride,
                 double* squares) {
    const ptrdiff_t lookahead = 1 + 4096 / (width * ptrdiff_t(sizeof(Value)));
    for (ptrdiff_t at = 0; at < row_count; ++at) {
        const Value* const row = points + rows[at] * width;
        const Value* const ahead = points + rows[least(at + lookahead, row_count - 1)] * width;
        for (ptrdiff_t first = 0; first < count; first += 4) {
            const Value* const table = centroids + first * stride;
            double* const found = squares + at * count + first;
            switch (count - first) {
                case 1:
                    rough_squares<1>(row, ahead, table, width, stride, found);
                    break;
                case 2:
                    rough_squares<2>(row, ahead, table, width, stride, found);
                    break;
                case 3:
                    rough_squares<3>(row, ahead, table, width, stride, found);
                    break;
                default:
                    rough_squares<4>(row, ahead, table, width, stride, found);
            }
        }
    }
}

// Transposes the listed rows into a tile. Spare lanes repeat the last.
template <class Value>
void gather_values(const Value* values, ptrdiff_t width, const ptrdiff_t* listed, ptrdiff_t count,
                   double* __restrict tile) {
    constexpr int span = 4;
    for (ptrdiff_t first = 0; first < round_up(count, double_lanes); first += span) {
        const Value* starts[span];
        for (int lane = 0; lane < span; ++lane)
            starts[lane] = values + listed[least(first + lane, count - 1)] * width;
        ROLLED
        for (ptrdiff_t column = 0; column < width; ++column)
            for (int lane = 0; lane < span; ++lane)
                tile[column * tile_points + first + lane] = starts[lane][column];
    }
}

void gather_tile(const Rows* rows, const ptrdiff_t* listed, ptrdiff_t count, double* tile) {
    visit_values(*rows,
                 [&](auto* values) { gather_values(values, rows->width, listed, count, tile); });
}

// Vectors of points against some centroids: enough separate sums to hide an addition's latency.
template <int count, int parts, class Visit>
ALWAYS_INLINE void block_distances(const double* tile, const double* centroids, const int32_t* list,
                                   ptrdiff_t first, ptrdiff_t width, Visit visit) {
    const double* rows[count];
    Doubles totals[count][parts];
    for (int index = 0; index < count; ++index) {
        rows[index] = centroids + (list != nullptr ? list[first + index] : first + index) * width;
        for (int part = 0; part < parts; ++part) totals[index][part] = splat(0.0);
    }
    for (ptrdiff_t column = 0; column < width; ++column, tile += tile_points) {
        Doubles points[parts];
        for (int part = 0; part < parts; ++part) points[part] = load(tile + part * double_lanes);
        for (int index = 0; index < count; ++index) {
            const Doubles centroid = splat(rows[index][column]);
            for (int part = 0; part < parts; ++part) {
                const Doubles gap = subtract(points[part], centroid);
                totals[index][part] = add(totals[index][part], multiply(gap, gap));
            }
        }
    }
    for (int index = 0; index < count; ++index)
        for (int part = 0; part < parts; ++part) visit(first + index, part, totals[index][part]);
}

// Calls visit(place, part, distances) for the listed centroids in order, or for all if `list` is
// null.
template <int parts = 2, class Visit>
ALWAYS_INLINE void visit_distances(const double* tile, const double* centroids, const int32_t* list,
                                   ptrdiff_t count, ptrdiff_t width, Visit visit) {
    ptrdiff_t first = 0;
    for (; first + 4 <= count; first += 4)
        block_distances<4, parts>(tile, centroids, list, first, width, visit);
    for (; first < count; ++first)
        block_distances<1, parts>(tile, centroids, list, first, width, visit);
}

template <int parts>
void lanes_nearest(const double* tile, ptrdiff_t lane, const double* centroids, ptrdiff_t count,
                   ptrdiff_t width, Nearest* nearest) {
    Doubles best[parts], second[parts], index[parts];
    for (int part = 0; part < parts; ++part) {
        best[part] = second[part] = splat(infinity);
        index[part] = splat(0.0);
    }
    visit_distances<parts>(tile + lane, centroids, nullptr, count, width,
                           [&](ptrdiff_t centroid, int part, Doubles distance) {
                               index[part] = pick_less(distance, best[part],
                                                       splat(double(centroid)), index[part]);
                               second[part] = minimum(second[part], maximum(best[part], distance));
                               best[part] = minimum(best[part], distance);
                           });
    for (int part = 0; part < parts; ++part) {
        store(nearest->best + lane + part * double_lanes, best[part]);
        store(nearest->second + lane + part * double_lanes, second[part]);
        store(nearest->index + lane + part * double_lanes, index[part]);
    }
}

void tile_nearest(const double* tile, ptrdiff_t used, const double* centroids, ptrdiff_t count,
                  ptrdiff_t width, Nearest* nearest) {
    for (ptrdiff_t lane = 0; lane < used; lane += 2 * double_lanes) {
        const auto find = used - lane > double_lanes ? lanes_nearest<2> : lanes_nearest<1>;
        find(tile, lane, centroids, count, width, nearest);
    }
}

// Fills distances[place][lane] for the listed centroids, or for all if `list` is null.
void tile_distances(const double* tile, const double* centroids, const int32_t* list,
                    ptrdiff_t count, ptrdiff_t width, double* distances) {
    for (ptrdiff_t lane = 0; lane < tile_points; lane += 2 * double_lanes)
        visit_distances(tile + lane, centroids, list, count, width,
                        [&](ptrdiff_t centroid, int part, Doubles distance) {
                            store(distances + centroid * tile_points + lane + part * double_lanes,
                                  distance);
                        });
}
