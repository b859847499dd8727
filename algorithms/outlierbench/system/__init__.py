"""Threads, files and the limits of the machine."""
