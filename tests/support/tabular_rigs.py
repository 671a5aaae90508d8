from contextlib import closing

import gymnasium
import numpy as np

from bisam.learning.algorithms.tabular.exact import known_model
from bisam.learning.algorithms.tabular.trainer import TabularTrainer
from bisam.learning.policies import resolve
from bisam.tasks.reference.table_task import TableTask


def random_table(seed):
    """Four states and two actions. Each action has four outcomes, and a fifth that ends the episode."""
    rng = np.random.default_rng(seed)
    return {
        state: {
            action: [
                (chance, after % 4, rng.uniform(-0.5, 0.5), after == 4)
                for after, chance in enumerate(rng.dirichlet([3] * 5))
            ]
            for action in range(2)
        }
        for state in range(4)
    }


class RandomMdp(TableTask):
    action_names = ("a", "b")

    def __init__(self, seed=0, pretend_states=None):
        self._table = random_table(seed)
        super().__init__(4, [0, 1, 2, 3], None)
        self.observation_space = gymnasium.spaces.Discrete(pretend_states or 4)

    def _outcomes(self, state, action):
        return self._table[state][action]


gymnasium.register("RandomMdp-v0", RandomMdp)


def steps_until_optimal(algorithm, seed, every=100):
    """Real steps in the maze until the greedy policy takes a shortest path."""
    preset = "dyna-q" if algorithm == "q-learning" else algorithm
    config = resolve(preset, None, {"learner.algorithm": algorithm, "seed": seed, "steps": 10**8})[1]
    with closing(TabularTrainer(config, None)) as trainer:
        model = known_model(trainer.env, trainer.number)
        best = model.start_value(model.optimal_q(0.95), 0.95)
        while (
            trainer.steps < 500_000
            and trainer.advance(trainer.steps + every, lambda: False)["greedy_value"] < best - 1e-9
        ):
            every = max(every, trainer.steps // 50)
        return trainer.steps
