"""Names for the array types that the statistics take and return."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
# Numbers of rows or, where the rows have weights, their total weights.
Amounts = NDArray[Any]

NO_ROWS: Ints = np.zeros(0, np.int64)
