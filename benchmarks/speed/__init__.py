"""Times every interface beside its peer. For Linux; see `python -m benchmarks.speed --help`."""
