"""The engine's rate, its memory, and what survives being killed.

python -m benchmarks.engine [rate|memory|kills]
"""

import sys

from benchmarks.engine.load import kills, memory, rate
from benchmarks.tables import conclude

if __name__ == "__main__":
    parts = {"rate": rate, "memory": memory, "kills": kills}
    conclude(*(parts[name]() for name in sys.argv[1:] or parts))
