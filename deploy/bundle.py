"""A walking controller as a folder that stands alone."""

from pathlib import Path

from ..controllers.config import ControllerConfig
from ..controllers.description import DESCRIPTION_NAME, write_description
from ..core.files import new_folder
from ..learning.crawl.config import CrawlConfig
from ..learning.crawl.policy import controller_of
from ..learning.kinds import Snapshot
from ..learning.runs import write_config


def export_bundle(config: CrawlConfig, policy: Snapshot, path: Path) -> None:
    spec = controller_of(config, policy)
    with new_folder(path) as folder:
        write_description(folder / DESCRIPTION_NAME, spec)
        write_config(folder, config.model_dump(exclude=set(ControllerConfig.model_fields)))
