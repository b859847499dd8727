"""Checks of parameters and of input values."""
