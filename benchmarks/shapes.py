"""Time k_means on seeded workloads of any shape, beside the faster of scikit-learn and faiss."""

from contextlib import ExitStack
from statistics import geometric_mean

from benchmarks import libraries
from benchmarks.generator import Shape, draw_shape
from benchmarks.harness import (
    Repeats,
    Worker,
    make_parser,
    milliseconds,
    print_head,
    print_row,
    print_setup,
    ratio,
    say,
)
from benchmarks.libraries import OURS, SCIKIT_LEARN, time_rounds
from benchmarks.workloads import load

CALLS = {OURS: libraries.ours, SCIKIT_LEARN: libraries.scikit_learn, "faiss": libraries.faiss}
REPEATS = Repeats(runs=1, seconds=0.3)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--first", type=int, default=8000, help="seed; those below 8000 were tuned")
    parser.add_argument("--count", type=int, default=40, help="of workloads")
    options = parser.parse_args()

    print_setup(options, [SCIKIT_LEARN, "faiss-cpu"])
    print_head(f"Milliseconds for the whole call. {REPEATS}", *Shape._fields, *CALLS, "speed-up")
    speed_ups = {}
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(Worker(options.threads, options.avx2)) for name in CALLS
        }
        for name, call in CALLS.items():  # A long call runs once, and must not pay for a first use.
            workers[name].run(time_rounds, call, *load("small"), REPEATS)
        for seed in range(options.first, options.first + options.count):
            shape = draw_shape(seed)
            workload = shape.load()
            ours, *theirs = (
                workers[name].run(time_rounds, call, *workload, REPEATS)
                for name, call in CALLS.items()
            )
            speed_ups[seed] = min(theirs) / ours
            print_row(*shape, *map(milliseconds, (ours, *theirs)), ratio(speed_ups[seed]))
    worst = min(speed_ups, key=speed_ups.__getitem__)
    say(f"\nGeometric mean: {ratio(geometric_mean(speed_ups.values()))}.")
    say(f"The smallest speed-up is {ratio(speed_ups[worst])}, for seed {worst}.")


if __name__ == "__main__":
    main()
