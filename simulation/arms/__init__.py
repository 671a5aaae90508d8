"""An arm on a table, in PyBullet."""
