"""Joint-level walking policies: PPO on thousands of robots in the batch."""
