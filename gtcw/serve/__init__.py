"""`gtcw serve`: a marking model and the scan, over HTTP."""
