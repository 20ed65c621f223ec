"""Large tensors of each recording, kept on disk so that memory does not grow with the set."""

from collections.abc import Callable
from pathlib import Path

import safetensors.torch
from torch import Tensor

from eventclip_ros.datasets.samples import Sample
from eventclip_ros.models.backbone.converted import save_tensors
from eventclip_ros.support.cache import stand_in, warn_of_cache
from eventclip_ros.training.engine.job import Job
from eventclip_ros.training.engine.run import digest

Item = dict[str, Tensor]


class TensorCache:
    """Makes each sample's item once in a run. `key` must say all that goes into one."""

    def __init__(self, job: Job, key: object, make: Callable[[Sample], Item]) -> None:
        folder, self._device = job.run.folder, job.run.runtime.device
        assert folder is not None

        def keep(sample: Sample) -> Path:
            file = folder / "items" / f"{digest(key, sample._replace(label=''))}.safetensors"
            if not file.exists():
                item = {name: x.cpu().contiguous().clone() for name, x in make(sample).items()}
                try:
                    save_tensors(item, file)
                except OSError as error:
                    warn_of_cache(error)
                    save_tensors(item, file := Path(stand_in().name, file.name))
            return file

        self._files = job.run.each("Encoding", job.samples, keep)

    def __getitem__(self, row: int | Tensor) -> Item:
        return safetensors.torch.load_file(self._files[row], str(self._device))
