"""Walking as a task: its settings, recordings, scores and environment."""
