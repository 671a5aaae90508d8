"""`bisam/Locomotion-v0`: every joint's target from the sensors, for one robot or for thousands."""
