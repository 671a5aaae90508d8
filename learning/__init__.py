"""Learners, run folders, reports and shipped policies."""

from .policies import load_policy

__all__ = ["load_policy"]
