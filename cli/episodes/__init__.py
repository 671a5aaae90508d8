"""Watching a policy play episodes in a Gymnasium environment."""
