"""The general kinds of figure, drawn from the result tables alone."""
