"""Gymnasium environments. Importing this package registers them under `bisam/`."""

from typing import Any

import gymnasium

# id: (entry point, one-line description, arguments of `gymnasium.register`)
TASKS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "bisam/Crawl-v0": (
        "gait.crawl_env:CrawlEnv",
        "shift the body so that three feet carry each step",
        {"max_episode_steps": 200},
    ),
}

for _id, (_entry_point, _, _arguments) in TASKS.items():
    gymnasium.register(_id, f"{__name__}.{_entry_point}", **_arguments)
