"""Driving a real robot from a bundle. Nothing here needs the simulator or the learners."""
