"""Runs stages on Spark."""
