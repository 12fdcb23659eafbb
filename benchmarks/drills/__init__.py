"""The drills that benchmarks/drill.py runs. Each module's `run` prints its figures and returns what went wrong."""
