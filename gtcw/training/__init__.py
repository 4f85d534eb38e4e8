"""Training the networks of TS-Watermark. Needs the [generate] extra."""
