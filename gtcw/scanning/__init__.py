"""The scan: sources, the span search and reports."""
