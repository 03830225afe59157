"""What the classes of results share."""

from typing import Any

import numpy as np


class Result:
    """The base of a frozen dataclass whose arrays are read-only, also after unpickling."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __getstate__(self) -> dict[str, Any]:
        """Without what the class's properties have cached."""
        return {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            if isinstance(value, np.ndarray):
                # The engine needs this machine's byte order, which a pickle's may not be.
                value = np.require(
                    value, value.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"]
                )
            vars(self)[name] = value
        self.__post_init__()
