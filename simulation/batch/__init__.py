"""Thousands of simulated robots at once, one in each of the CPU's vector lanes."""
