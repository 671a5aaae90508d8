"""Off-policy learning with networks: DDPG and DQN, with or without hindsight."""
