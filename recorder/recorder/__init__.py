"""Runs scenarios on real Spark and writes down what happened."""
