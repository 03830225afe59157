// Turns a table of squared distances into costs with a price for each centroid, for limits on
// sizes.
#pragma once

#include "common.h"

// The table is [centroid][lane]. An entry gains its price and loses what it may be too large by:
// the lane's rounding times the centroid's length, and the lane's length times its rounding.
void price_tile(double* table, ptrdiff_t count, const double* prices, const Doubt* doubts,
                const double* roundings, const double* lengths, Nearest* nearest) {
    for (ptrdiff_t lane = 0; lane < tile_points; lane += 2 * double_lanes) {
        Doubles best[2] = {splat(infinity), splat(infinity)}, second[2] = {best[0], best[0]};
        Doubles index[2] = {splat(0.0), splat(0.0)};
        for (ptrdiff_t centroid = 0; centroid < count; ++centroid) {
            for (int part = 0; part < 2; ++part) {
                const ptrdiff_t at = lane + part * double_lanes;
                Doubles cost = load(table + centroid * tile_points + at);
                if (doubts) {
                    const Doubt doubt = doubts[centroid];
                    cost = subtract(cost, add(multiply(load(roundings + at), splat(doubt.length)),
                                              multiply(load(lengths + at), splat(doubt.rounding))));
                }
                cost = add(cost, splat(prices[centroid]));
                store(table + centroid * tile_points + at, cost);
                index[part] = pick_less(cost, best[part], splat(double(centroid)), index[part]);
                second[part] = minimum(second[part], maximum(best[part], cost));
                best[part] = minimum(best[part], cost);
            }
        }
        for (int part = 0; part < 2; ++part) {
            store(nearest->best + lane + part * double_lanes, best[part]);
            store(nearest->second + lane + part * double_lanes, second[part]);
            store(nearest->index + lane + part * double_lanes, index[part]);
        }
    }
}

// One lane of byte_squares, against all means.
void byte_lane(const ByteRows* points, ptrdiff_t row, const ByteRows* means, ptrdiff_t count,
               double* squares) {
    const ptrdiff_t stride = points->stride;
    const auto* point = reinterpret_cast<const uint8_t*>(points->bytes + row * stride);
    const Digest own = points->digests[row];
    for (ptrdiff_t at = 0; at < count; ++at) {
        const auto* mean = reinterpret_cast<const int8_t*>(means->bytes + at * stride);
        const Digest other = means->digests[at];
        int32_t dot = 0;
        for (ptrdiff_t column = 0; column < stride; ++column) dot += point[column] * mean[column];
        const double product = double(dot) - double(point_offset) * other.total;
        squares[at * tile_points] = own.square + other.square - 2 * own.step * other.step * product;
    }
}
