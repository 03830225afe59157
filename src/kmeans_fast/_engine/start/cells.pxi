# The cells that sum up a stream: weighted means of its rows, each within one cluster. A cluster's
# work is done by one thread in the order of its rows, so the bits do not depend on the threads.
# Uses: simd/kernels, base/buffers, base/rows, base/distances, base/scratch, base/thread_pool


cdef struct Account:
    # A cluster's row of the ledger. _start/cells.py says what each is.
    double weight, error, blur, credit


cdef inline double square_gap(const double* one, const double* other, Index width) noexcept nogil:
    if width < 8:
        return distance(one, other, width)
    return kernels.search.square_between(one, other, width)


cdef inline double joining_factor(double one, double other) noexcept nogil:
    return min(one, other) * (max(one, other) / (one + other))


cdef inline double joining_cost(
    const double* one, double weight, const double* other, double other_weight, Index width
) noexcept nogil:
    """How much the squared error rises if two weighted means become one (Ward 1963)."""
    return square_gap(one, other, width) * joining_factor(weight, other_weight)


cdef inline Index cheapest_of(
    const double* means,
    const double* weights,
    Index width,
    const int32_t* cells,
    Index count,
    const double* row,
    double weight,
    double* cost,
) noexcept nogil:
    cdef Index at, best = 0
    cdef double square, least = INFINITY
    for at in range(count):
        square = square_gap(row, means + cells[at] * width, width)
        # The factor is at least half the lighter weight, which spares most divisions.
        if square * min(weight, weights[cells[at]]) < 2 * least:
            square *= joining_factor(weight, weights[cells[at]])
            if square < least:
                least, best = square, at
    cost[0] = least
    return best


cdef inline void join(
    double* mean, double* weight, const double* row, double row_weight, Index width
) noexcept nogil:
    """Moves from the heavier of the two, so that a light and remote one cancels nothing."""
    cdef Index column
    cdef double total = weight[0] + row_weight, share = weight[0] / total
    if row_weight <= weight[0]:
        kernels.search.pull(row, row_weight / total, width, mean)
    else:
        for column in range(width):
            mean[column] = row[column] + (mean[column] - row[column]) * share
    weight[0] = total


cdef int chain(
    const int32_t* labels, Index count, vector[int32_t]& heads, vector[int32_t]& links
) except -1:
    """Link the items of each label in rising order. `heads` comes filled with -1, the end."""
    cdef Index at
    for at in range(count - 1, -1, -1):
        if not 0 <= labels[at] < <Index>heads.size():
            raise ValueError("a label is no cluster's number")
        links[at], heads[labels[at]] = heads[labels[at]], <int32_t>at
    return 0


cdef class CellJob(Job):
    """Its items are the clusters."""
    cdef double* means
    cdef double* weights
    cdef int32_t* owners
    cdef Index count, width
    cdef vector[int32_t] first_cell, next_cell
    cdef Part listed, row

    cdef int take(self, cells, Index clusters, Index room) except -1:
        """`cells` has the arrays `means`, `weights` and `owners`, of which `count` are in use."""
        cdef Rows means = doubles_of(cells.means)
        self.count, self.width = cells.count, means.width
        if self.count + room > min(means.count, len(cells.weights), len(cells.owners)):
            raise ValueError("the cells have no room")
        self.means, self.weights = <double*>means.data, <double*>address_of(cells.weights)
        self.owners = <int32_t*>address_of(cells.owners)
        self.first_cell.resize(clusters, -1)
        self.next_cell.resize(self.count + room)
        return chain(self.owners, self.count, self.first_cell, self.next_cell)

    cdef inline double* mean(self, Index cell) noexcept nogil:
        return self.means + cell * self.width

    cdef void lay_out(self, Layout* layout) noexcept:
        self.listed = add_part(layout, 4 * self.next_cell.size())
        self.row = add_part(layout, 8 * self.width)

    cdef Index list_cells(self, Index cluster, int32_t* cells) noexcept nogil:
        cdef Index count = 0
        cdef int32_t cell = self.first_cell[cluster]
        while cell >= 0:
            cells[count], cell = cell, self.next_cell[cell]
            count += 1
        return count

    cdef Index cheapest(
        self, const int32_t* cells, Index count, const double* row, double weight, double* cost
    ) noexcept nogil:
        """The place in the list of the cell that it costs least to join."""
        if self.width == 3:  # Colours and places have the most cells, and gain from a fixed width.
            return cheapest_of(self.means, self.weights, 3, cells, count, row, weight, cost)
        return cheapest_of(self.means, self.weights, self.width, cells, count, row, weight, cost)

    cdef Index close_gaps(self, Index first, Index stop) noexcept:
        """Drop the cells without weight from `first` on, and return how many there are in all."""
        cdef Index cell, kept = first
        for cell in range(first, stop):
            if self.weights[cell] > 0:
                if kept < cell:
                    memcpy(self.mean(kept), self.mean(cell), 8 * self.width)
                    self.weights[kept], self.owners[kept] = self.weights[cell], self.owners[cell]
                kept += 1
        return kept


@cython.final
cdef class Absorb(CellJob):
    cdef Rows points
    cdef const double* row_weights
    cdef double* centroids
    cdef double* ledger
    cdef double price
    cdef vector[int32_t] first_row, next_row

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef int32_t* cells = <int32_t*>(scratch + self.listed)
        cdef Index cluster, row, count
        for cluster in range(first, stop):
            row = self.first_row[cluster]
            count = self.list_cells(cluster, cells) if row >= 0 else 0
            while row >= 0:
                count += self.add(cluster, row, cells, count, <double*>(scratch + self.row))
                row = self.next_row[row]

    cdef bint add(
        self, Index cluster, Index row, int32_t* cells, Index count, double* space
    ) noexcept nogil:
        """Return whether the row opened a cell, which is then the last of the list."""
        cdef double cost, weight = 1 if self.row_weights == NULL else self.row_weights[row]
        if not weight > 0:
            return False
        cdef const double* point = read_rows(&self.points, row, 1, space)
        cdef double* centroid = self.centroids + cluster * self.width
        cdef Account* account = <Account*>self.ledger + cluster
        account.error += joining_cost(point, weight, centroid, account.weight, self.width)
        join(centroid, &account.weight, point, weight, self.width)
        cdef Index cell, place = self.cheapest(cells, count, point, weight, &cost)
        if count > 0 and (cost == 0 or account.credit + cost <= self.price):
            account.credit += cost
            account.blur += cost
            cell = cells[place]
            join(self.mean(cell), self.weights + cell, point, weight, self.width)
            cells[place] = cells[0]  # The next row is often alike, and then finds its cell first.
            cells[0] = <int32_t>cell
            return False
        account.credit = 0
        cell = self.count + row  # Each row has a place of its own, so threads need not agree.
        memcpy(self.mean(cell), point, 8 * self.width)
        self.weights[cell], self.owners[cell] = weight, <int32_t>cluster
        cells[count] = <int32_t>cell
        return True


def absorb_rows(cells, points, weights, labels, centroids, ledger, double price, ThreadPool pool):
    """Add each row to its cluster's centroid and cells. Return the new count of cells.

    A row opens a cell once the cost of joining old ones has added up to `price` in its cluster.
    """
    cdef Absorb job = Absorb.__new__(Absorb)
    cdef Rows table = doubles_of(centroids), accounts = doubles_of(ledger)
    job.points, job.price = rows_of(points), price
    cdef Index rows = job.points.count
    job.take(cells, table.count, rows)
    if not (
        table.width == job.points.width == job.width
        and len(labels) == rows
        and accounts.count == table.count
        and 8 * accounts.width == sizeof(Account)
    ):
        raise ValueError("the rows, their labels, the clusters and the cells differ in shape")
    job.centroids, job.ledger = <double*>table.data, <double*>accounts.data
    if weights is not None:
        job.row_weights = <const double*>address_of(weights)
    job.first_row.resize(table.count, -1)
    job.next_row.resize(rows)
    chain(<const int32_t*>address_of(labels), rows, job.first_row, job.next_row)
    memset(job.weights + job.count, 0, 8 * rows)
    cdef double row_cost = (4.0 + job.count // table.count) * (job.width / 2.0 + 5)
    pool.spread(job, table.count, row_cost * rows / table.count)
    return job.close_gaps(job.count, job.count + rows)


@cython.final
cdef class FindPartners(CellJob):
    cdef vector[int32_t] partners
    cdef vector[pair[double, int32_t]] costs  # each with its cell

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef int32_t* cells = <int32_t*>(scratch + self.listed)
        cdef Index cluster, at, place, count
        cdef int32_t cell
        cdef double cost
        for cluster in range(first, stop):
            count = self.list_cells(cluster, cells)
            for at in range(count):
                cell = cells[at]  # It goes to the front, so that the others follow it.
                cells[at] = cells[0]
                cells[0] = self.costs[cell].second = cell
                place = self.cheapest(
                    cells + 1, count - 1, self.mean(cell), self.weights[cell], &cost
                )
                self.costs[cell].first = cost
                self.partners[cell] = cells[1 + place] if count > 1 else -1


def merge_cells(cells, Index most, ledger, ThreadPool pool):
    """Merge up to `most` of the cheapest pairs within clusters. Return the new count of cells."""
    cdef FindPartners job = FindPartners.__new__(FindPartners)
    cdef Rows accounts = doubles_of(ledger)
    cdef Index clusters = accounts.count
    if 8 * accounts.width != sizeof(Account):
        raise ValueError("the ledger has other columns")
    job.take(cells, clusters, 0)
    job.partners.resize(job.count)
    job.costs.resize(job.count)
    cdef double each = 1.0 + job.count // clusters
    pool.spread(job, clusters, each * each * (job.width / 2.0 + 5))
    sort(job.costs.begin(), job.costs.end())
    cdef vector[uint8_t] has_grown = vector[uint8_t](job.count, 0)
    cdef Index at, cell, partner
    # A pair is usually listed twice.
    for at in range(min(2 * most, job.count)):
        cell = job.costs[at].second
        partner = job.partners[cell]
        if most == 0 or partner < 0 or has_grown[cell] or job.weights[partner] == 0:
            continue
        (<Account*>accounts.data)[job.owners[cell]].blur += joining_cost(
            job.mean(cell), job.weights[cell], job.mean(partner), job.weights[partner], job.width
        )
        join(job.mean(partner), job.weights + partner, job.mean(cell), job.weights[cell], job.width)
        job.weights[cell], has_grown[partner] = 0, 1
        most -= 1
    return job.close_gaps(0, job.count)
