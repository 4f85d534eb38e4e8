"""Writers, which choose tokens, and engines, which run models."""
