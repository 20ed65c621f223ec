"""A labelled set as clips of cached tokens, and the batches that an action model learns from."""

import torch
from torch import Tensor

from eventclip_ros.datasets.samples import Sample
from eventclip_ros.events.events import Events
from eventclip_ros.frames.action import render_action
from eventclip_ros.frames.view import Planes
from eventclip_ros.models.action.encoder import slice_frames
from eventclip_ros.models.action.motion import motion_of
from eventclip_ros.spec.model import ModelSpec
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.training.data.action_rows import find_actions
from eventclip_ros.training.data.tensor_cache import Item, TensorCache
from eventclip_ros.training.engine.job import Job
from eventclip_ros.training.engine.tuned_layers import TunedLayers
from eventclip_ros.training.methods.catcher import map_frames

_NOTHING_IN_A_BATCH = 3


class ClipSet:
    """No augmentation here mirrors or reverses, since that may change a label."""

    def __init__(self, job: Job, spec: ModelSpec, tuned: TunedLayers, *, with_maps: bool) -> None:
        assert spec.framing.clip is not None
        self._job, self._spec, self._tail, self._clip = job, spec, tuned, spec.framing.clip
        key = (job.base.encoder.identity, self._clip, tuned.frozen)
        self.tensors = TensorCache(job, key, self._item_of)
        joined = job.settings.fusion == "concatenate"
        self._maps = TensorCache(job, (*key, joined), self._maps_item) if with_maps else None
        blank = self._item(
            [render_action(Events.empty(), Sensor(128, 128), self._clip.frames).planes]
        )
        self._blank = {name: x[0].to(job.run.runtime.device) for name, x in blank.items()}

    def motion_statistics(self) -> tuple[Tensor, Tensor]:
        """Each motion feature's mean, and a scale."""
        rows = range(len(self._job.samples))
        motions = torch.cat([self.tensors[row]["motion"].flatten(0, 1) for row in rows]).cpu()
        return motions.mean(0), motions.std(0, correction=0) + 0.02

    def batch(self, rows: Tensor, targets: Tensor) -> Item:
        """A clip of each row, then a few of no action, whose target follows the labels'."""
        items = [self.tensors[row] for row in rows]
        which = [int(torch.randint(len(item["plain"]), ())) for item in items]
        drawn = [{k: item[k][i] for k in self._blank} for item, i in zip(items, which, strict=True)]
        clips = list(drawn)
        clips += [self._nothing(drawn, targets[rows]) for _ in range(_NOTHING_IN_A_BATCH)]
        batch = {name: torch.stack([clip[name] for clip in clips]) for name in self._blank}
        nothing = torch.full([_NOTHING_IN_A_BATCH], len(self._spec.labels))
        batch["targets"] = torch.cat([targets[rows], nothing]).to(batch["plain"].device)
        if maps := self._maps:
            batch["maps"] = torch.stack(
                [maps[r]["maps"][i] for r, i in zip(rows, which, strict=True)]
            )
        return batch

    def _shifted(self, item: Item, slices: int) -> Item:
        """Earlier or later, with stillness in the gap."""
        count, blank = self._clip.frames, self._blank
        start = count + slices * (2 * int(torch.randint(2, ())) - 1)
        return {
            k: torch.cat([blank[k], x, blank[k]])[start : start + count] for k, x in item.items()
        }

    def _nothing(self, drawn: list[Item], targets: Tensor) -> Item:
        """The very start or end of an action, or a slice each of different ones."""
        count = self._clip.frames
        others = list({int(targets[i]): drawn[i] for i in torch.randperm(len(drawn))}.values())
        if not 2 < count <= len(others) or torch.rand(()) < 0.5:
            return self._shifted(others[0], count - int(torch.randint(count // 4 + 1, ())))
        return {k: torch.stack([others[i][k][i] for i in range(count)]) for k in self._blank}

    def _planes_of(self, actions: list[Events], sensor: Sensor) -> list[Planes]:
        return [render_action(own, sensor, self._clip.frames).planes for own in actions]

    def _clips(self, sample: Sample) -> list[Planes]:
        found = find_actions(self._job, sample, self._spec.framing)
        return self._planes_of(found.meant, found.sensor)

    def _item_of(self, sample: Sample) -> Item:
        """Of its idle clips, only the tokens."""
        found = find_actions(self._job, sample, self._spec.framing)
        item = self._item(self._planes_of(found.meant + found.idle, found.sensor))
        count = len(found.meant)
        return {name: x[:count] for name, x in item.items()} | {"idle": item["plain"][count:]}

    def _item(self, clips: list[Planes]) -> Item:
        base = self._job.base
        frames = [
            slice_frames(own, self._clip, base.reconstruction, base.backbone.size) for own in clips
        ]
        motion = torch.stack([motion_of(torch.tensor(own)) for own in clips])
        return {"plain": self._inputs(frames), "motion": motion}

    def _maps_item(self, sample: Sample) -> Item:
        fusion, size = self._job.settings.fusion, self._job.base.backbone.size
        return {
            "maps": self._inputs([map_frames(own, fusion, size) for own in self._clips(sample)])
        }

    def _inputs(self, clips: list[Tensor]) -> Tensor:
        inputs = (
            self._tail.inputs(x.flatten(0, 1).numpy()).unflatten(0, x.shape[:2]) for x in clips
        )
        return torch.stack(list(inputs))
