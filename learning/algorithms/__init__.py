"""The learning algorithms, one folder each. `protocol.py` says what they have in common."""
