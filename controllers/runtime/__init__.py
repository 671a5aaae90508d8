"""The controller as it runs: its loop, its recordings and its stored description."""
