// The nonzeros of rows that join or leave a cluster, copied into one list. The rows lie far apart
// and may be short, so that each further pass over them would wait for memory and for branches.
#pragma once

#include "rows.h"

namespace kmeans_fast::sparse {

class Moves {
  public:
    // Neighbouring rows of one weight.
    struct Run {
        Index stop;     // in the list
        Index balance;  // the rows that join, less those that leave
        double weight;
    };

    // Takes rows from `next` on, until it has `enough` nonzeros, and returns where it stopped. The
    // number of a row that leaves is inverted. Its values are negated.
    const Index* take(const CsrRows& rows, const double* weights, const Index* next,
                      const Index* end, Index enough, const Kernels& kernels) {
        runs.clear();
        count = 0;
        Index ahead = 0;  // nonzeros that were asked for
        for (const Index* fetched = next; next < end && count < enough; ++next) {
            for (; fetched < end && ahead < CsrRows::far_lookahead; ++fetched) {
                const Line line = rows.line(row_of(*fetched));
                kernels.sparse.prefetch_line(line.columns, line.values,
                                             std::min(line.count, CsrRows::far_lookahead));
                ahead += line.count + CsrRows::least_fetched;
            }
            const Line line = rows.line(row_of(*next));
            const double weight = weights ? weights[row_of(*next)] : 1;
            const int sign = *next < 0 ? -1 : 1;
            ahead -= line.count + CsrRows::least_fetched;
            append(line, sign);
            if (runs.empty() || runs.back().weight != weight) runs.push_back({0, 0, weight});
            runs.back().stop = count;
            runs.back().balance += sign;
        }
        return next;
    }

    static Index row_of(Index move) { return move < 0 ? ~move : move; }

    std::vector<std::int32_t> columns;
    std::vector<double> values;
    Index count = 0;
    std::vector<Run> runs;

  private:
    // Whole blocks are copied, where the rows go on beyond the line.
    static constexpr Index block = 16;
    static_assert(block <= CsrRows::lookahead);

    void append(const Line line, double sign) {
        if (const Index room = count + line.count + block; room > Index(columns.size())) {
            columns.resize(room + room / 2);
            values.resize(room + room / 2);
        }
        std::int32_t* __restrict own_columns = columns.data() + count;
        double* __restrict own_values = values.data() + count;
        const auto copy = [&](Index first, Index size) {
            double some[block];
            std::memcpy(some, line.values + first, 8 * std::size_t(size));
            for (Index at = 0; at < size; ++at) own_values[first + at] = sign * some[at];
            std::memcpy(own_columns + first, line.columns + first, 4 * std::size_t(size));
        };
        for (Index first = 0; first < line.count; first += block) {
            if (line.lookahead > 0)
                copy(first, block);
            else
                copy(first, std::min(block, line.count - first));
        }
        count += line.count;
    }
};

}  // namespace kmeans_fast::sparse
