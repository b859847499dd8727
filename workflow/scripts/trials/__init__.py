"""Runs one trial under its limits."""
