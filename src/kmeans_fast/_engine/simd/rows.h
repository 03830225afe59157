// The one description of a caller's dense matrix, and the one switch on the type of its values.
// To add a type, give it a ValueKind, a case in visit_values and a format in base/rows.pxi.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

namespace kmeans_fast {

enum class ValueKind : int { float64, float32, uint8 };

// Contiguous, row by row. Every reader takes this whole and row numbers, never a pointer into the
// middle, so that it could look up more about a row, such as a scale.
struct Rows {
    const char* data;
    ptrdiff_t count, width;
    ValueKind kind;
};

// Calls visit(values) with a pointer of the right type. The compiler warns of a missing case.
// Static, as the linker must not let one instruction set's copy serve another.
template <class Visit>
static inline auto visit_values(const Rows& rows, Visit visit) {
    switch (rows.kind) {
        case ValueKind::float64:
            return visit(reinterpret_cast<const double*>(rows.data));
        case ValueKind::float32:
            return visit(reinterpret_cast<const float*>(rows.data));
        case ValueKind::uint8:
            return visit(reinterpret_cast<const uint8_t*>(rows.data));
    }
    abort();  // Reading values as another type would give wrong answers.
}

static inline ptrdiff_t value_bytes(const Rows& rows) {
    return visit_values(rows, [](auto* values) { return ptrdiff_t(sizeof *values); });
}

static inline const char* row_address(const Rows& rows, ptrdiff_t row) {
    return rows.data + row * rows.width * value_bytes(rows);
}

static inline Rows rows_over(const double* values, ptrdiff_t count, ptrdiff_t width) {
    return {reinterpret_cast<const char*>(values), count, width, ValueKind::float64};
}

}  // namespace kmeans_fast
