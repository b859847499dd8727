"""The algorithms of the four papers, each with its baselines."""
