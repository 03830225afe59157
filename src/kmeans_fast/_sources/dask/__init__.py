"""Points in a Dask array or data frame. This package is imported only once a user passes one."""

from .source import DaskSource

__all__ = ["DaskSource"]
