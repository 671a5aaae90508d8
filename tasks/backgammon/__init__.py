"""Backgammon without the doubling cube."""

from .positions import START_ID, successors

__all__ = ["START_ID", "successors"]
