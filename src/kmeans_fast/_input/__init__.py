"""Users' data to checked buffers, and every message about bad input."""

from .arguments import (
    EUCLIDEAN,
    FlatRowsError,
    NoRowsError,
    as_count,
    as_integer,
    check_metric,
    check_widths,
    skips_missing,
)
from .effort import as_effort
from .limits import (
    LARGEST,
    TooFewPointsError,
    check_not_vanishing,
    refuse_all_absent,
    refuse_too_few,
    refuse_values,
    refuse_zero_row,
)
from .matrix import as_matrix
from .names import Names, check_alike, check_columns, check_same_order, column_names
from .sizes import Limits, Sizes, as_sizes, refuse_sizes_outside_memory
from .weights import as_weights, check_weight_count, refuse_zero_weights
