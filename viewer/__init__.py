"""Windows, videos and pictures of what is simulated or recorded."""
