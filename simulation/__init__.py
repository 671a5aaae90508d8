"""The simulated robot: physics engines, actuators, sensors, terrain and ground truth."""
