"""The elevators of Crites and Barto (1995): a continuous-time simulation, and dispatchers for it."""
