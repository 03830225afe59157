// Makes SIMDe's vectors unions, as MSVC's are, so that GCC's operators on vectors do not compile.
#define SIMDE_NO_NATIVE
#define SIMDE_NO_VECTOR
#include <simde/hedley.h>
#undef HEDLEY_HAS_BUILTIN
#define HEDLEY_HAS_BUILTIN(name) 0
