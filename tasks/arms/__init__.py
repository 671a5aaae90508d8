"""Arm tasks with sparse rewards."""
