"""Sizes on the table. Offsets count from the arm's `workspace_centre`."""

CUBE_M = 0.04
TRAY_OFFSET_M = (0.0, 0.15)
TRAY_HALF_M = (0.13, 0.07)
TRAY_WALL_M = 0.025
