"""The GTCW language server."""
