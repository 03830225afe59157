# The directions in which the rows vary most, and a row's head on them. Any orthonormal axes give
# valid heads; better ones only rule out more.
# Uses: simd/kernels, base/rows, base/vectors, assign/gauge

# More rows and passes find better axes; one thread does that work.
cdef Py_ssize_t AXES_ROWS = 96
cdef int AXES_PASSES = 3
# How far from orthonormal the axes may be. HEAD_ERROR allows for it.
cdef double AXES_DEFECT = 1e-11
# Rounding moves two heads by √8 / 2 each, and a defect or cancellation a tail by 0.35 each.
cdef float HEAD_ERROR = 3.75


cdef void orthonormalise(double* axes, Py_ssize_t width) noexcept nogil:
    """Gram-Schmidt. An axis that does not come out clean becomes zero, which is safe."""
    cdef Py_ssize_t column
    cdef int index, other
    cdef double share, defect
    cdef double* axis
    for index in range(head_axes):
        axis = axes + index * width
        for _ in range(2):
            for other in range(index):
                share = dot(axis, axes + other * width, width)
                for column in range(width):
                    axis[column] -= share * axes[other * width + column]
            normalise(axis, axis, width)
        defect = fabs(dot(axis, axis, width) - 1)
        for other in range(index):
            defect += fabs(dot(axis, axes + other * width, width))
        if not defect <= AXES_DEFECT:
            memset(axis, 0, 8 * width)


cdef Buffer principal_axes(const Rows* points, Gauge gauge):
    """Subspace iteration on a probe, started from some of its rows."""
    cdef Py_ssize_t width = points.width, at, column
    cdef Buffer axes = Buffer(8 * head_axes * width)
    cdef Buffer space = Buffer(8 * (head_axes + 2) * width)
    cdef double* sums = <double*>space.data
    cdef double* centred = sums + head_axes * width
    cdef const double* centre = <const double*>gauge.centre.data
    cdef const double* row
    cdef double products[head_columns]
    cdef double factor
    cdef int axis, number
    for number in range(AXES_PASSES + 1):
        memset(sums, 0, 8 * head_axes * width)
        for at in range(AXES_ROWS if number else head_axes):
            row = read_rows(points, probed_row(at, points.count), 1, centred + width)
            factor = gauge.shrinking_scale(kernels.rough_distance(row, centre, width))
            for column in range(width):
                centred[column] = (row[column] - centre[column]) * factor
            if number == 0:
                memcpy(sums + at * width, centred, 8 * width)
                continue
            kernels.project_row(row, centre, <const double*>axes.data, width, products)
            for axis in range(head_axes):
                products[axis] *= factor
                for column in range(width):
                    sums[axis * width + column] += products[axis] * centred[column]
        orthonormalise(sums, width)
        memcpy(axes.data, sums, axes.size)
    return axes


cdef void find_head(
    const double* row, Py_ssize_t width, Gauge gauge, const double* axes, double* head
) noexcept nogil:
    """In the gauge's units. A far head is pulled in to the radius, which parts no two further."""
    kernels.project_row(row, <const double*>gauge.centre.data, axes, width, head)
    if not head[head_axes] < INFINITY:  # The caller has changed the row since it was checked.
        memset(head, 0, 8 * head_columns)
    cdef double factor = gauge.shrinking_scale(head[head_axes]), tail = head[head_axes]
    cdef int axis
    for axis in range(head_axes):
        tail -= head[axis] * head[axis]
        head[axis] *= factor
    head[head_axes] = sqrt(max(tail, 0)) * factor


def gauge_plan(Py_ssize_t count):
    """For tests: the rows that decide gauge and axes, and the norm that gives a scale of 1."""
    return [probed_row(index, count) for index in range(AXES_ROWS)], <int>screen_radius / HEADROOM
