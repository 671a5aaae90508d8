"""Robot arms: their files, and their simulation in PyBullet."""
