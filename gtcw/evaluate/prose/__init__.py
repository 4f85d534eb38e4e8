"""The prose benchmarks: detection under attack, perplexity and similarity."""
