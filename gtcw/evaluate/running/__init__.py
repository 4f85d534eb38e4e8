"""Running benchmark tests on generated code."""
