"""Names for the array types that the statistics take and return."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

NO_ROWS: Ints = np.zeros(0, np.int64)
