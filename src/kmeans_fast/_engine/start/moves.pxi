# A compact record of the rows that one new centre took. It lists those that moved or those that
# stayed, whichever are fewer: m of n rows take under m × (log2(n / m) + 2) bits, and never much
# more than n bits.
#
# Byte 0 is the flag of the listed rows, and byte 1 a shift. Then comes, from the lowest bit up,
# each gap between listed rows in Rice's code: gap >> shift zeros, a one, and the gap's low bits.


cdef bytes pack_moves(Buffer flags):
    """`flags` holds 1 or 0, for moved or stayed, for each row."""
    cdef const uint8_t* moved = <const uint8_t*>flags.data
    cdef Index count = flags.size, listed = np.count_nonzero(flags.bytes().view(bool))
    cdef uint8_t flag = 2 * listed <= count
    if not flag:
        listed = count - listed
    cdef int shift = 0
    while (listed + 1) << (shift + 1) <= count:
        shift += 1
    cdef Buffer space = Buffer(3 + (listed * (shift + 1) + (count >> shift)) // 8, True)
    cdef uint8_t* record = <uint8_t*>space.data
    cdef const uint8_t* found
    cdef Index at, gap, row = 0, position = 16
    cdef uint64_t bits
    record[0], record[1] = flag, shift
    with nogil:
        while listed:
            found = <const uint8_t*>memchr(moved + row, flag, count - row)
            gap = found - moved - row
            position += gap >> shift
            bits = ((gap & ((<uint64_t>1 << shift) - 1)) << 1 | 1) << (position & 7)
            for at in range((shift + 15) >> 3):
                record[(position >> 3) + at] |= <uint8_t>(bits >> 8 * at)
            position += shift + 1
            row += gap + 1
            listed -= 1
    return space.data[:(position + 7) >> 3]


cdef inline Index bit_at(const uint8_t* record, Index position) noexcept nogil:
    return record[position >> 3] >> (position & 7) & 1


def replay_moves(bytes packed not None, labels, int32_t label):
    """Give the label to the rows that moved, in place in the int32 `labels`."""
    cdef const uint8_t* record = packed
    cdef int32_t* label_of = <int32_t*>address_of(labels)
    cdef Index count = len(labels), end = 8 * len(packed)
    cdef Index at, listed, row = 0, position = 16
    cdef int shift = record[1]
    with nogil:
        while row < count:
            listed = row
            while position < end and not bit_at(record, position):
                listed += <Index>1 << shift
                position += 1
            if position + shift < end:
                for at in range(shift):
                    listed += bit_at(record, position + 1 + at) << at
                position += shift + 1
            else:
                listed = count
            if not record[0]:
                for at in range(row, min(listed, count)):
                    label_of[at] = label
            elif listed < count:
                label_of[listed] = label
            row = listed + 1
