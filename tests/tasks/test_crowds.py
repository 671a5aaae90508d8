"""Many walks at once in the batch: the scorecard, and the check's thousand robots."""

import numpy as np
import pytest
from helpers import config_and_spec

from bisam.export.population import Population, walk_population
from bisam.tasks.gait.courses import COURSES, on_course, run_course, run_courses


def test_a_crowd_scores_the_courses_as_single_robots_do():
    config, spec = config_and_spec("trot", {"physics.engine": "batch"})
    names = ("turn", "up 10 deg", "stairs up 10 cm")
    configs = [on_course(config.walk, spec.model, COURSES["trot"][name], 1) for name in names]
    together, alone = run_courses(configs, spec), [run_course(each, spec) for each in configs]
    assert [run["passed"] for run in together] == [run["passed"] for run in alone] == [True, True, False]
    for own, other in zip(together[:2], alone, strict=False):
        for name in ("distance_m", "cost_of_transport"):
            assert own[name] == pytest.approx(other[name], rel=0.1)


def test_only_what_the_failures_share_is_named():
    rng = np.random.default_rng(0)
    values = {name: rng.random(1000) for name in ("mass", "delay", "strength")}
    toppled = (values["delay"] > 0.9) & (values["strength"] < 0.4)
    delay, strength = Population(values, toppled).common_causes()
    assert delay.startswith("delay above 0.9")
    assert strength.startswith("strength below 0.3")
    assert not Population(values, np.zeros(1000, bool)).common_causes()
    assert not Population(values, np.ones(1000, bool)).common_causes()


def test_weak_servos_topple_some_of_the_thousand_and_are_named():
    config, spec = config_and_spec("trot", {"servos.strength": 0.17})
    population = walk_population(config.walk, spec, 6)
    assert 0.05 < population.toppled.mean() < 0.95
    assert {cause.rpartition(" ")[0] for cause in population.common_causes()} >= {
        "servos.strength below",
        "physics.mass_scale above",
    }
