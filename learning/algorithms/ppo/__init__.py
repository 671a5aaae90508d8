"""Proximal policy optimisation, for the trot and for any environment with box actions."""
