"""Measuring correctness and detection on benchmarks: `gtcw eval`."""
