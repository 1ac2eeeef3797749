"""Error rates, power, speed and memory: a folder for each instrument, and the engine."""
