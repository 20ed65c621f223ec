"""Large tensors of each recording, kept on disk so that memory does not grow with the set."""

from collections.abc import Callable
from pathlib import Path

import safetensors.torch
from torch import Tensor

from eventclip_ros.recordings.labelled import Sample
from eventclip_ros.spec.atomic import draft_of
from eventclip_ros.training.job import Job
from eventclip_ros.training.run import digest

Item = dict[str, Tensor]


class Shelf:
    """Makes each sample's item once in a run. `recipe` must say all that goes into one."""

    def __init__(self, job: Job, recipe: object, make: Callable[[Sample], Item]) -> None:
        folder, self._device = job.run.folder, job.run.runtime.device
        assert folder is not None

        def shelve(sample: Sample) -> Path:
            if not (file := folder / f"item-{digest(recipe, sample._replace(label=''))}").exists():
                item = {name: x.cpu().contiguous() for name, x in make(sample).items()}
                with draft_of(file) as draft:
                    safetensors.torch.save_file(item, draft)
            return file

        self._files = job.run.each("Encoding", job.samples, shelve)

    def __getitem__(self, row: int | Tensor) -> Item:
        return safetensors.torch.load_file(self._files[row], str(self._device))
