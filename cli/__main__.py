"""Runs the command as `python -m bisam.cli`."""

from .main import main

if __name__ == "__main__":
    main()
