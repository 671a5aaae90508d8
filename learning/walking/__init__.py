"""What every walking policy shares, however it was learned."""
