"""The classic learners, with a table of values."""
