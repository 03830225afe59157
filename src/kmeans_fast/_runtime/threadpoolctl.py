"""Shows our threads to threadpoolctl, which is never imported from here."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .threads import allowed_threads, limit_threads

_NAME = "threadpoolctl"


def register_when_loaded() -> None:
    """Register now, or as soon as the program imports threadpoolctl.

    Our first call would be too late: a limit reaches only the libraries known when it is set.
    """
    if (module := sys.modules.get(_NAME)) is not None:
        _register(module)
    else:
        sys.meta_path.insert(0, _Finder())


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):  # Before 3.2 it took no other libraries.
        return

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        # We use no OpenMP, but "openmp" is what programs limit to restrain scikit-learn's KMeans.
        user_api = "openmp"
        internal_api = "kmeans_fast"
        filename_prefixes = ("_kmeans_fast_kernel",)

        def get_num_threads(self) -> int:
            return allowed_threads()

        def set_num_threads(self, num_threads: int) -> None:
            limit_threads(num_threads)

        def get_version(self) -> None:
            return None

    threadpoolctl.register(Controller)


class _Finder:
    """Leaves every search to the other finders, and only wraps threadpoolctl's loader."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != _NAME:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            # Python 3.11 still allows finders of the older protocol.
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        _register(module)
