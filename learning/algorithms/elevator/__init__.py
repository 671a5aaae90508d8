"""A team of elevator cars learns when to stop, by semi-Markov temporal differences."""
