"""Watching the elevators."""
