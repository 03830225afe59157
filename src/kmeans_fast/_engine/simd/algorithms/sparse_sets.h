// Sets of columns as bits. They are here since compilers count bits in one instruction only for
// CPUs that are known to have it.
#pragma once

#include "common.h"

ALWAYS_INLINE uint32_t count_bits(uint32_t bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
}

ptrdiff_t count_before(SetWord* words, ptrdiff_t count) {
    uint32_t total = 0;
    for (ptrdiff_t at = 0; at < count; ++at) {
        words[at].before = total;
        total += count_bits(words[at].bits);
    }
    return total;
}

void list_added(const SetWord* words, uint32_t* bits, ptrdiff_t count, int32_t* added) {
    for (ptrdiff_t at = 0; at < count; ++at) {
        uint32_t fresh = words[at].bits ^ bits[at];
        bits[at] = words[at].bits;
        int32_t* next = added;
        added += count_bits(fresh);
        do {  // Most words have no more than two, and then need no branch.
            for (int step = 0; step < 2; ++step, fresh &= fresh - 1)
                *next++ = int32_t(32 * at + count_bits(~fresh & (fresh - 1)));
        } while (fresh != 0);
    }
}

void rank_in_set(const SetWord* words, int32_t* columns, ptrdiff_t count) {
    for (ptrdiff_t at = 0; at < count; ++at) {
        const SetWord word = words[uint32_t(columns[at]) / 32];
        const uint32_t lower = word.bits << 1 << (~columns[at] & 31);
        columns[at] = int32_t(word.before + count_bits(lower));
    }
}
