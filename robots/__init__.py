"""Robot models: robot files, the URDF reader, kinematics, and the `Robot` interface that controllers drive."""
