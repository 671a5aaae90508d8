"""Watching and driving a walking robot."""
