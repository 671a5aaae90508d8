"""Robot models, kinematics, sensors, servos and the physics engines."""
