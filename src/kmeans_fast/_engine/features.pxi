# What builds on the kernel, from the bottom up.

include "serve/unchecked.pxi"
include "serve/packed.pxi"
include "serve/ranking.pxi"

include "sparse/rows.pxi"
include "sparse/rounds.pxi"
include "sparse/lengths.pxi"

include "start/search.pxi"
include "start/cells.pxi"
include "start/moves.pxi"
include "start/maximin.pxi"
include "start/line_spans.pxi"
include "start/line_cuts.pxi"

include "sizes/transport.pxi"
