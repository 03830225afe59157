// The loops over columns that exact sums spend their time in. Each column is on its own, so the
// compiler may vectorise them in any way. update/ has the rest, and docs/proofs.md the proofs.
#pragma once

#include "common.h"

ALWAYS_INLINE uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, 8);
    return bits;
}

// Adding 1.5 × 2^52 units rounds a value to whole units, whose count is then in its low bits.
ALWAYS_INLINE int64_t take_digit(double& rest, double rounder) {
    const double lifted = rest + rounder;
    rest -= lifted - rounder;
    return int64_t(bits_of(lifted) - bits_of(rounder));
}

// Wraps around, should the caller have changed a value since it was checked.
ALWAYS_INLINE void add_to(int64_t& sum, uint64_t piece) { sum = int64_t(uint64_t(sum) + piece); }

// Moves the leading digits of a point, and leaves the rests. Returns whether there are any.
template <int leading, bool leaves, bool is_weighted, class Value>
ALWAYS_INLINE bool move_leading(const Value* __restrict point, ptrdiff_t width, double high,
                                double low, uint64_t weight, int64_t* __restrict into_high,
                                int64_t* __restrict into_low, int64_t* __restrict out_of_high,
                                int64_t* __restrict out_of_low, double* __restrict rests) {
    uint64_t any_rest = 0;
    for (ptrdiff_t column = 0; column < width; ++column) {
        double rest = point[column];
        uint64_t piece = uint64_t(take_digit(rest, high)) * (is_weighted ? weight : 1);
        add_to(into_high[column], piece);
        if (leaves) add_to(out_of_high[column], 0 - piece);
        if (leading == 2) {
            piece = uint64_t(take_digit(rest, low)) * (is_weighted ? weight : 1);
            add_to(into_low[column], piece);
            if (leaves) add_to(out_of_low[column], 0 - piece);
        }
        rests[column] = rest;
        any_rest |= bits_of(rest);
    }
    return any_rest << 1 != 0;
}

// The other digits, for the few columns that have them. The pointers are those of digit 0.
NEVER_INLINE void move_rests(const Ledger& ledger, uint64_t weight, int64_t* into,
                             int64_t* out_of) {
    constexpr unsigned all_equal = (1u << lanes) - 1;
    for (ptrdiff_t first = 0; first < ledger.width; first += double_lanes) {
        if (equal_bits(load_ints(ledger.rests + first), splat(int32_t(0))) == all_equal) continue;
        for (ptrdiff_t column = first; column < least(first + double_lanes, ledger.width);
             ++column) {
            double rest = ledger.rests[column];
            for (int digit = ledger.digits - ledger.leading - 1; digit >= 0 && rest != 0; --digit) {
                const uint64_t piece = uint64_t(take_digit(rest, ledger.rounders[digit])) * weight;
                add_to(into[digit * ledger.width + column], piece);
                if (out_of != nullptr) add_to(out_of[digit * ledger.width + column], 0 - piece);
            }
        }
    }
}

template <int leading, bool is_weighted, class Value>
int64_t move_rows(const Ledger ledger, const Moves moves) {
    const Value* const values = reinterpret_cast<const Value*>(moves.points);
    const ptrdiff_t width = ledger.width, row_bytes = width * ptrdiff_t(sizeof(Value));
    const ptrdiff_t high_at = 1 + (ledger.digits - 1) * width, ahead = 2 + 2048 / (row_bytes + 64);
    const ptrdiff_t low_at = high_at - (leading - 1) * width;
    const double high = ledger.rounders[ledger.digits - 1];
    const double low = ledger.rounders[ledger.digits - leading];
    int64_t moved = 0;
    ptrdiff_t fetched = 0;
    for (ptrdiff_t at = 0; at < moves.count; ++at) {
        const ptrdiff_t row = moves.first + moves.changes[at].row;
        const int32_t label = moves.changes[at].label;
        const int32_t old = moves.labels != nullptr ? moves.labels[row] : -1;
        for (; old >= 0 && fetched < least(at + ahead, moves.count); ++fetched)
            prefetch_bytes(moves.points + (moves.first + moves.changes[fetched].row) * row_bytes,
                           least<ptrdiff_t>(row_bytes, 4096));
        const uint64_t copies = is_weighted ? uint64_t(int64_t(moves.weights[row])) : 1;
        int64_t *const into = ledger.table + label * ledger.stride, *out_of = nullptr;
        ledger.touched[label] = 1;
        add_to(moved, copies);
        add_to(into[0], copies);
        bool has_more;
        if (old >= 0) {
            out_of = ledger.table + old * ledger.stride;
            ledger.touched[old] = 1;
            add_to(out_of[0], 0 - copies);
            has_more = move_leading<leading, true, is_weighted>(
                values + row * width, width, high, low, copies, into + high_at, into + low_at,
                out_of + high_at, out_of + low_at, ledger.rests);
        } else {
            has_more = move_leading<leading, false, is_weighted>(
                values + row * width, width, high, low, copies, into + high_at, into + low_at,
                nullptr, nullptr, ledger.rests);
        }
        if (has_more) move_rests(ledger, copies, into + 1, old >= 0 ? out_of + 1 : nullptr);
    }
    return moved;
}

template <class Value>
int64_t move_values(const Ledger& ledger, const Moves& moves) {
    if (moves.weights != nullptr)
        return ledger.leading == 1 ? move_rows<1, true, Value>(ledger, moves)
                                   : move_rows<2, true, Value>(ledger, moves);
    return ledger.leading == 1 ? move_rows<1, false, Value>(ledger, moves)
                               : move_rows<2, false, Value>(ledger, moves);
}

// Moves rows of whole weights, or of none, between clusters. Returns their total weight.
int64_t move_points(const Ledger* ledger, const Moves* moves) {
    if (moves->item_size == 8) return move_values<double>(*ledger, *moves);
    return moves->item_size == 4 ? move_values<float>(*ledger, *moves)
                                 : move_values<uint8_t>(*ledger, *moves);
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

// Exact below 2^51 in magnitude. Unlike a cast, this vectorises on every CPU.
ALWAYS_INLINE double small_to_double(uint64_t digit) {
    constexpr double rounder = 0x1.8p52;
    const uint64_t bits = bits_of(rounder) + digit;
    double lifted;
    memcpy(&lifted, &bits, 8);
    return lifted - rounder;
}

ALWAYS_INLINE double upper_half(double value) {
    const double spread = value * 134217729.0;
    return spread - (spread - value);
}

// The sum has at most 102 bits, so the remainder of the first quotient is exact (by Knuth's two-sum
// and Dekker's product), and the mean is certain.
ALWAYS_INLINE double divide_pair(double high, double low, double weight) {
    const double total = high + low, taken = total - high;
    const double quotient = total / weight, product = quotient * weight;
    const double a_high = upper_half(quotient), a_low = quotient - a_high;
    const double b_high = upper_half(weight), b_low = weight - b_high;
    const double lost =
        ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low;
    const double rest = ((high - (total - taken)) + (low - taken)) + ((total - product) - lost);
    return quotient + rest / weight;
}

// The usual division of a cluster's sums, [digit][column], by a whole weight below 2^49. `units`
// are those of the leading digits. Marks the columns that it cannot do, and returns whether any
// are.
bool divide_leading(const int64_t* __restrict sums, const Ledger* ledger, const double* units,
                    double weight, double* __restrict means, uint64_t* __restrict marks) {
    const ptrdiff_t width = ledger->width, others = ledger->digits - ledger->leading;
    const int64_t* const low = sums + others * width;
    constexpr uint64_t half = uint64_t(1) << 51;
    const double low_unit = units[0];
    if (ledger->leading == 1) {  // Its halves serve as two digits.
        for (ptrdiff_t column = 0; column < width; ++column) {
            const uint64_t digit = uint64_t(low[column]);
            const uint64_t upper = ((digit + (uint64_t(1) << 63)) >> 32) - (uint64_t(1) << 31);
            means[column] = divide_pair(small_to_double(upper) * (low_unit * 0x1p32),
                                        small_to_double(digit & UINT32_MAX) * low_unit, weight);
            marks[column] = 0;
        }
    } else {
        const double high_unit = units[1];
        for (ptrdiff_t column = 0; column < width; ++column) {
            const uint64_t lower = uint64_t(low[column]), upper = uint64_t(low[width + column]);
            means[column] = divide_pair(small_to_double(upper) * high_unit,
                                        small_to_double(lower) * low_unit, weight);
            marks[column] = ((lower + half) | (upper + half)) >> 52;
        }
    }
    for (ptrdiff_t digit = 0; digit < others; ++digit)
        for (ptrdiff_t column = 0; column < width; ++column)
            marks[column] |= uint64_t(sums[digit * width + column]);
    uint64_t any = 0;
    for (ptrdiff_t column = 0; column < width; ++column) any |= marks[column];
    return any != 0;
}
