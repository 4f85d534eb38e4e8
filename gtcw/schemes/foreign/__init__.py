"""Readers for the marks that other libraries write, in NumPy alone."""
