// The one description of a caller's dense matrix, and the one switch on the type of its values.
// To add a type, give it a ValueKind, a case in visit_values and a format in base/rows.pxi.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

namespace kmeans_fast {

enum class ValueKind : int { float64, float32, float16, uint8, int8 };

// Without a name, so that each instruction set keeps its own copy of the conversion.
namespace {

struct Float16 {
    uint16_t bits;

    // Exact, and without a branch or a subnormal float32, so that loops over it vectorise.
    operator float() const {
        const uint32_t shifted = uint32_t(bits & 0x7FFF) << 13;
        uint32_t wide = shifted + (shifted >= 31u << 23 ? 224u << 23 : 112u << 23);
        float normal;
        memcpy(&normal, &wide, 4);
        // A subnormal has no hidden bit. For any other value, this is the greater of the two.
        const float subnormal = (normal + normal) - 0x1p-14f;
        float value = subnormal < normal ? subnormal : normal;
        memcpy(&wide, &value, 4);
        wide |= uint32_t(bits & 0x8000) << 16;
        memcpy(&value, &wide, 4);
        return value;
    }
};

}  // namespace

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
        case ValueKind::float16:
            return visit(reinterpret_cast<const Float16*>(rows.data));
        case ValueKind::int8:
            return visit(reinterpret_cast<const int8_t*>(rows.data));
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
