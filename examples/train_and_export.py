"""From nothing to checked C code: learn the crawl under a payload, export it, and check the bundle.

Run it with a new folder for the results, and optionally a number of steps.
"""

import sys
from pathlib import Path

from bisam import api

folder, steps = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 2000

run = api.train("crawl", out=folder / "run", settings={"payload.mass": 2, "steps": steps})
print(
    f"score {run.measures['score_before']:.2f} without a shift, and {run.measures['score']:.2f} after learning"
)

recording = api.simulate(policy=run, seconds=12).recording
print(f"it crawled {recording['base.x'][-1]:.2f} m in 12 s")

check = api.check(api.export(run, out=folder / "bundle"))
for name, verdict in check.verdicts.items():
    print(f"{name}: {verdict.status} {verdict.reason}")
