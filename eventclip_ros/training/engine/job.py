"""What every method is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from eventclip_ros.datasets.samples import Sample
from eventclip_ros.models.encoders.frames import Parts
from eventclip_ros.models.model import Model
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.spec.training import TrainSettings
from eventclip_ros.training.engine.run import Run
from eventclip_ros.training.engine.validation import Choice


class Job(NamedTuple):
    """The samples' labels come first in the base's vocabulary. The rest are known by text."""

    base: Model
    samples: Sequence[Sample]
    settings: TrainSettings
    options: ReadOptions | None = None
    run: Run = Run()
    origins: Mapping[Sample, tuple[str, float, float]] = {}
    """Where samples without a label come from: a name, and a start and an end in seconds."""
    negatives: Sequence[Sample] = ()
    """Of none of the labels."""

    @property
    def views(self) -> int:
        return 2 if self.settings.views is None else self.settings.views


class Trained(NamedTuple):
    """A model, and what validation chose for it."""

    model: Model
    choice: Choice
    facts: dict[str, Any] = {}  # noqa: RUF012 (never changed)
    """More for the summary."""
    notes: Parts = {}  # noqa: RUF012
    """Files for people, to go into the folder."""
