"""Runs stages as MapReduce jobs, through mrjob."""
