"""What this installation runs on."""

from .._engine import instruction_set, instruction_sets
from .._runtime.threads import usable_threads


def show_config() -> None:
    """Print the instruction set in use and the number of threads that a large call takes."""
    print(f"instruction set: {instruction_set()} (available: {', '.join(instruction_sets())})")
    print(f"threads: {usable_threads()}")
