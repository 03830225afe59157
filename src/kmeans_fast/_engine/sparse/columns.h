// Vectors stored by column, so that a row meets all of them at the cost of its own nonzeros.
#pragma once

#include "centroids.h"

namespace kmeans_fast::sparse {

template <class Value>
class Columns {
  public:
    // Holds convert(cluster, value) for each entry of the centroids.
    template <class Convert>
    void fill(const Centroids& centroids, const Workers& workers, Convert convert) {
        const Index width = centroids.width;
        // Calls visit(cluster, line) with each centroid's entries within a band.
        const auto walk = [&](Index first, Index stop, auto visit) {
            for (std::int32_t cluster = 0; cluster < centroids.count(); ++cluster) {
                const Line line = centroids.lines[cluster];
                const std::int32_t* end = line.columns + line.count;
                const std::int32_t* from = std::lower_bound(line.columns, end, first);
                const Index count = std::lower_bound(from, end, stop) - from;
                visit(cluster, Line{from, line.values + (from - line.columns), count});
            }
        };
        const auto each_band = [&](auto visit) {
            const double cost = 4 * double(centroids.entries + width);
            workers.each((width + band_columns - 1) / band_columns, cost, [&](Index band, int) {
                visit(band * band_columns, std::min(width, (band + 1) * band_columns));
            });
        };
        if (begin(centroids.count(), width)) {
            each_band([&](Index first, Index stop) {
                std::fill(places() + first, places() + stop, Place{0, 0});
                walk(first, stop, [&](std::int32_t, const Line line) {
                    for (Index at = 0; at < line.count; ++at) ++places()[line.columns[at]].count;
                });
            });
            allot(width);
        }
        each_band([&](Index first, Index stop) {
            clear(first, stop);
            walk(first, stop, [&](std::int32_t cluster, const Line line) {
                const Index slot = slot_of(cluster);
                for (Index at = 0; at < line.count; ++at) {
                    const Value value = convert(cluster, line.values[at]);
                    if (!table_.places) {
                        strips_.data()[line.columns[at] * table_.stride + slot] = value;
                    } else if (Place& place = places()[line.columns[at]]; place.count < 0) {
                        strips_.data()[place.first * table_.stride + slot] = value;
                    } else {
                        entries()[place.first + std::uint32_t(place.count++)] = {cluster, value};
                    }
                }
            });
        });
    }

    // Returns whether there may be lists. If so, set each place's count to the most entries that
    // its column can get, and call `allot`.
    bool begin(Index clusters, Index width) {
        const Index stride = round_up(clusters, line_bytes / Index(sizeof(Value)));
        table_ = {nullptr, nullptr, nullptr, stride};
        strip_count_ = width;
        if (stride <= most_plain_stride &&
            width * stride * Index(sizeof(Value)) <= most_plain_bytes)
            table_.strips = strips_.at_least(width * stride);
        else
            table_.places = places_.at_least(width);
        return table_.places != nullptr;
    }

    // Returns the count of entries.
    Index allot(Index width) {
        const Index least =
            std::max<Index>(table_.stride * Index(sizeof(Value)) / bytes_per_use, least_uses);
        Index strips = 0, entries = 0;
        for (Place* place = places(); place < places() + width; ++place) {
            const bool is_strip = place->count >= least;
            place->first = std::uint32_t(is_strip ? strips : entries);
            strips += is_strip;
            entries += is_strip ? 0 : place->count;
            place->count = is_strip ? -1 : 0;
        }
        if (entries > Index(UINT32_MAX / 2)) throw std::bad_alloc();
        strip_count_ = strips;
        // With some to spare, as the next round may need a few more.
        table_.strips = strips_.at_least(round_up(strips + 1, 256) * table_.stride);
        table_.entries = entries_.at_least(round_up(entries + 1, 1 << 14));
        return entries;
    }

    void clear(Index first, Index stop) {
        if (!table_.places) return void(std::fill(strip(first), strip(stop), Value(0)));
        for (Index column = first; column < stop; ++column) {
            if (Value* values = strip(column))
                std::fill_n(values, table_.stride, Value(0));
            else
                places()[column].count = 0;
        }
    }

    void clear_strips(Index cluster) {
        for (Index strip = 0; strip < strip_count_; ++strip)
            strips_.data()[strip * table_.stride + cluster] = 0;
    }

    // Null if the column has a list.
    Value* strip(Index column) const {
        if (!table_.places) return strips_.data() + column * table_.stride;
        const Place place = places()[column];
        return place.count < 0 ? strips_.data() + place.first * table_.stride : nullptr;
    }

    Place* places() const { return places_.data(); }
    Entry<Value>* entries() const { return entries_.data(); }
    const ByColumn<Value>* table() const { return &table_; }
    Index stride() const { return table_.stride; }

    // The cycles that a nonzero of a row takes.
    double value_cost() const { return 4 + double(table_.stride * Index(sizeof(Value))) / 32; }

  private:
    static constexpr Index line_bytes = 64;
    // Up to these, every column gets a strip: that spares a look-up and a branch, in more memory.
    static constexpr Index most_plain_stride = 64, most_plain_bytes = 1 << 24;
    // Else it gets one if that takes no more than this many bytes for each cluster that uses it.
    static constexpr Index bytes_per_use = 48, least_uses = 4;
    // A thread fills this many columns at a time. Fewer stay in its cache; more take fewer
    // searches.
    static constexpr Index band_columns = 2048;

    // A cluster's place in a strip. See RoundedCentroids.
    Index slot_of(Index cluster) const {
        const Index half = table_.stride / 2;
        if (sizeof(Value) > 2) return cluster;
        return cluster < half ? 2 * cluster : 2 * (cluster - half) + 1;
    }

    Space<Place> places_;
    Space<Value> strips_;
    Space<Entry<Value>> entries_;
    ByColumn<Value> table_{};
    Index strip_count_ = 0;
};

}  // namespace kmeans_fast::sparse
