"""Turns the columns of a table as it comes into numbers that distances can be taken on."""
