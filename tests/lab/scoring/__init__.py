"""Scores of shufflesim on the corpus of ordinary jobs."""
