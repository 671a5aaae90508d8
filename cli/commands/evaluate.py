from typing import Annotated

import typer

from .. import options
from ..output import print_result


def evaluate(
    policy: options.Policy,
    episodes: Annotated[int | None, typer.Option(min=1, help="How many episodes to average over.")] = None,
    engine: options.Engine = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Score a policy beside its baselines, on random draws that training never uses.

    Example: bisam eval crawl --set payload.mass=5
    """
    from ...learning.policies import open_policy, resolve

    stored = open_policy(policy)
    kind, config = resolve(None, stored, options.changes(assignments, seed, engine))
    print_result(kind.evaluate(config, stored.snapshot, episodes), as_json)
