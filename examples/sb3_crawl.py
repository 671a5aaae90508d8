"""Stable-Baselines3 learns the crawl's shift. Run it with a number of steps, or without for 3,000."""

import sys

import gymnasium
from stable_baselines3 import SAC

import bisam.tasks  # noqa: F401 (registers the environments)
from bisam import api

steps = int(sys.argv[1]) if sys.argv[1:] else 3000
env = gymnasium.make("bisam/Crawl-v0", max_episode_steps=60, settings={"physics.engine": "mujoco"})
# A decision shows its effect at once, so a short horizon serves.
agent = SAC(
    "MlpPolicy",
    env,
    learning_rate=3e-3,
    batch_size=64,
    gamma=0.3,
    ent_coef=0.005,
    policy_kwargs={"net_arch": [32, 32]},
    seed=0,
)

agent.learn(steps)
env.close()

# The agent now shifts the body inside the real controller, and is scored beside the built-in shifts.
for name, measures in api.evaluate(
    agent, "crawl", episodes=1, settings={"physics.engine": "mujoco"}
).measures.items():
    print(f"{name}: score {measures['score']:.2f}")
