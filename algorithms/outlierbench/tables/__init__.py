"""Reads users' tables, chooses and prepares their columns, and writes scores."""
