"""Ranking runs and plotting their learning curves."""
