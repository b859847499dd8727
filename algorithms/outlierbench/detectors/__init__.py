"""The exact detectors, one per file. No order, partitioning or engine changes their results."""
