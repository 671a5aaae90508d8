"""The crawl: an actor-critic learns the centre-of-mass shift while the robot walks."""
