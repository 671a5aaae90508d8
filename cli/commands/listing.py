import json

from .. import options
from ..output import print_json, print_table


def listing(config: options.Config = None, as_json: options.Json = False) -> None:
    """List presets, robots, tasks and shipped policies, or every key of CONFIG.

    Example: bisam list crawl
    """
    from ...learning.policies import resolve, shipped_policies
    from ...robots.arms.model import shipped_arms
    from ...robots.model import shipped_robots
    from ...sim_configs import presets
    from ...tasks import TASKS

    if config:
        keys = list(resolve(config, None, {})[1].keys_in_depth())
        if as_json:
            print_json(
                {
                    key: {"value": value, "unit": unit, "meaning": meaning}
                    for key, value, unit, meaning in keys
                }
            )
        else:
            print_table(
                ["key", "value", "unit", "meaning"],
                ((key, json.dumps(value), *rest) for key, value, *rest in keys),
            )
        return
    sections = {
        "presets": presets(),
        "robots": shipped_robots() | shipped_arms(),
        "tasks": TASKS,
        "policies": shipped_policies(),
    }
    if as_json:
        print_json(sections)
        return
    for name, entries in sections.items():
        print_table([name.capitalize(), ""], entries.items())
        print()
