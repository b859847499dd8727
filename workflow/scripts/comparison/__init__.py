"""Compares methods over many datasets: their scores, their ranks, and the tests of those."""
