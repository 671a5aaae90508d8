"""Finding how a robot is wired, by moving it and asking its owner."""
