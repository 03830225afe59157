"""Shows our threads to threadpoolctl, if that is installed."""

from .threads import own_limit, set_own_limit


def register_threads() -> None:
    """For import time: a limit reaches only the libraries that are known when it is set."""
    try:
        from threadpoolctl import LibController, register
    except ImportError:  # Also before 3.2, when it took no other libraries.
        return

    class Controller(LibController):  # type: ignore[misc]
        # We use no OpenMP, but "openmp" is what programs limit to restrain scikit-learn's KMeans.
        user_api = "openmp"
        internal_api = "kmeans_fast"
        filename_prefixes = ("_kmeans_fast_kernel",)

        def get_num_threads(self) -> int:
            return own_limit()

        def set_num_threads(self, num_threads: int) -> None:
            set_own_limit(num_threads)

        def get_version(self) -> None:
            return None

    register(Controller)
