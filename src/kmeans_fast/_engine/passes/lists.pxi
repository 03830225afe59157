# Lists of lists to an array. numpy's own conversion takes as long as clustering them.
# Uses: base/buffers


def rows_to_array(data):
    """Return a float64 array, or None unless `data` is a rectangle of plain floats and ints."""
    if not is_sequence(data) or len(data) == 0 or not is_sequence(data[0]) or len(data[0]) == 0:
        return None
    cdef tuple rows = tuple(data)  # A snapshot: another thread cannot change its length.
    cdef Index column, width = len(rows[0])
    for row in rows:
        if not is_sequence(row) or len(row) != width:
            return None
    matrix = new_array((len(rows), width))
    cdef double* target = <double*>address_of(matrix)
    for row in rows:
        column = 0
        for value in row:
            if column == width or (type(value) is not float and type(value) is not int):
                return None
            try:
                target[column] = value
            except OverflowError:
                return None
            column += 1
        if column != width:
            return None
        target += width
        PyErr_CheckSignals()
    return matrix


cdef inline bint is_sequence(value) noexcept:
    return type(value) is list or type(value) is tuple
