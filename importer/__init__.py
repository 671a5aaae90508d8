"""Converts any quadruped's URDF into a tidy one and a robot file."""
