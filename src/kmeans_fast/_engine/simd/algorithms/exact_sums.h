// The loops over columns that exact sums spend their time in. Each column is on its own, so the
// compiler may vectorise them in any way. update/ has the rest, and docs/internals/proofs.md the
// proofs.
#pragma once

#include "common.h"

// Wraps around, should the caller have changed a value since it was checked.
ALWAYS_INLINE void add_to(int64_t& sum, uint64_t piece) { sum = int64_t(uint64_t(sum) + piece); }

// Moves the leading digits of some values. Returns the bits of what is left of them, merged.
template <int leading, bool leaves, class Value>
ALWAYS_INLINE uint64_t move_leading(const Value* __restrict values, ptrdiff_t count, double high,
                                    double low, uint64_t weight, int64_t* __restrict into_high,
                                    int64_t* __restrict into_low, int64_t* __restrict out_of_high,
                                    int64_t* __restrict out_of_low) {
    uint64_t any_rest = 0;
    ROLLED
    for (ptrdiff_t column = 0; column < count; ++column) {
        double rest = values[column];
        uint64_t piece = uint64_t(take_digit(rest, high)) * weight;
        add_to(into_high[column], piece);
        if (leaves) add_to(out_of_high[column], 0 - piece);
        if (leading == 2) {
            piece = uint64_t(take_digit(rest, low)) * weight;
            add_to(into_low[column], piece);
            if (leaves) add_to(out_of_low[column], 0 - piece);
        }
        any_rest |= bits_of(rest);
    }
    return any_rest;
}

// The other digits, for the few columns that have them. The pointers are those of digit 0.
template <class Value>
NEVER_INLINE void move_rests(const Ledger& ledger, const Value* __restrict point, uint64_t weight,
                             int64_t* into, int64_t* out_of) {
    const ptrdiff_t width = ledger.width;
    const int others = ledger.digits - ledger.leading;
    const double high = ledger.rounders[ledger.digits - 1], low = ledger.rounders[others];
    double* __restrict const rests = ledger.rests;
    for (ptrdiff_t column = 0; column < width; ++column) {
        double rest = point[column];
        take_digit(rest, high);
        take_digit(rest, low);  // Of a single leading digit, this takes nothing more.
        rests[column] = rest;
    }
    for (ptrdiff_t first = 0; first < width; first += double_lanes) {
        if (equal_bits(load_ints(rests + first), splat(int32_t(0))) == (1u << lanes) - 1) continue;
        for (ptrdiff_t column = first; column < least(first + double_lanes, width); ++column) {
            double rest = rests[column];
            for (int digit = others - 1; digit >= 0 && rest != 0; --digit) {
                const uint64_t piece = uint64_t(take_digit(rest, ledger.rounders[digit])) * weight;
                add_to(into[digit * width + column], piece);
                if (out_of != nullptr) add_to(out_of[digit * width + column], 0 - piece);
            }
        }
    }
}

template <int leading, bool has_rests, bool leaves, class Value>
ALWAYS_INLINE void move_row(const Ledger& ledger, const Value* point, double high, double low,
                            uint64_t copies, int32_t label, int32_t old) {
    const ptrdiff_t width = ledger.width, high_at = 1 + (ledger.digits - 1) * width;
    const ptrdiff_t low_at = high_at - (leading - 1) * width;
    int64_t* const into = ledger.table + label * ledger.stride;
    int64_t* const out_of = leaves ? ledger.table + old * ledger.stride : into;
    ledger.touched[label] = 1;
    add_to(into[0], copies);
    if (leaves) {
        ledger.touched[old] = 1;
        add_to(out_of[0], 0 - copies);
    }
    uint64_t any_rest = 0;
    in_spans(width, [&](ptrdiff_t first, ptrdiff_t count) LAMBDA_INLINE {
        any_rest |= move_leading<leading, leaves>(
            point + first, count, high, low, copies, into + high_at + first, into + low_at + first,
            out_of + high_at + first, out_of + low_at + first);
    });
    if (has_rests && any_rest << 1 != 0)
        move_rests(ledger, point, copies, into + 1, leaves ? out_of + 1 : nullptr);
}

template <int leading, bool has_rests, bool is_weighted, class Value>
int64_t move_rows(const Value* values, const Ledger ledger, const Moves moves) {
    const ptrdiff_t width = ledger.width, row_bytes = width * ptrdiff_t(sizeof(Value));
    const ptrdiff_t ahead = 2 + 2048 / (row_bytes + 64);
    const ptrdiff_t lookahead =
        row_bytes >= 64 ? moves.lookahead : 0;  // A CPU keeps up with shorter rows.
    const double high = ledger.rounders[ledger.digits - 1];
    const double low = ledger.rounders[ledger.digits - leading];
    int64_t moved = 0;
    ptrdiff_t fetched = 0;
    for (ptrdiff_t at = 0; at < moves.count; ++at) {
        const ptrdiff_t row = moves.first + moves.changes[at].row;
        const int32_t label = moves.changes[at].label;
        const int32_t old = moves.labels != nullptr ? moves.labels[row] : -1;
        const uint64_t copies = is_weighted ? uint64_t(int64_t(moves.weights[row])) : 1;
        const Value* const point = values + row * width;
        add_to(moved, copies);
        if (old < 0) {
            if (lookahead > 0)
                prefetch_bytes(moves.points.data + (row + lookahead) * row_bytes, row_bytes);
            move_row<leading, has_rests, false>(ledger, point, high, low, copies, label, old);
            continue;
        }
        for (; fetched < least(at + ahead, moves.count); ++fetched)
            prefetch_bytes(
                moves.points.data + (moves.first + moves.changes[fetched].row) * row_bytes,
                least<ptrdiff_t>(row_bytes, 4096));
        move_row<leading, has_rests, true>(ledger, point, high, low, copies, label, old);
    }
    return moved;
}

template <int leading, class Value>
int64_t move_digits(const Value* values, const Ledger& ledger, const Moves& moves) {
    if (moves.weights != nullptr) return move_rows<leading, true, true>(values, ledger, moves);
    return ledger.digits > leading ? move_rows<leading, true, false>(values, ledger, moves)
                                   : move_rows<leading, false, false>(values, ledger, moves);
}

// Moves rows of whole weights, or of none, between clusters. Returns their total weight.
int64_t move_points(const Ledger* ledger, const Moves* moves) {
    return visit_values(moves->points, [&](auto* values) {
        return ledger->leading == 1 ? move_digits<1>(values, *ledger, *moves)
                                    : move_digits<2>(values, *ledger, *moves);
    });
}

// Adds the part to the total, and clears it. Low digits are mostly zero, and are then only read.
void drain_digits(int64_t* __restrict total, int64_t* __restrict part, ptrdiff_t count) {
    constexpr ptrdiff_t span = 32;
    for (ptrdiff_t first = 0; first < count; first += span) {
        const ptrdiff_t stop = least(first + span, count);
        int64_t any = stop - first < span;
        if (!any)
            for (ptrdiff_t at = 0; at < span; ++at) any |= part[first + at];
        for (ptrdiff_t at = first; any != 0 && at < stop; ++at) {
            add_to(total[at], uint64_t(part[at]));
            part[at] = 0;
        }
    }
}
