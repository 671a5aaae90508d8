"""The `bisam` command."""
