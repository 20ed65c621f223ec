"""What an evaluation found, before it is summed up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from eventclip_ros.datasets.annotations import Interval
from eventclip_ros.decision.scores import Ranking
from eventclip_ros.frames.view import View
from eventclip_ros.pipeline.replay import Span
from eventclip_ros.spec.labels import as_words
from eventclip_ros.spec.settings import LabelSettings

WORST = 12
"""How many mistakes are kept with their frames."""


class Outcome(NamedTuple):
    """One recording of a folder, or one annotated interval of a bag."""

    name: str
    truth: str
    ranking: Ranking
    """The best five, whether or not the model would commit to one. Empty without a window."""
    label: str | None
    """What a behaviour would have been told."""

    @property
    def best(self) -> str | None:
        return self.ranking[0][0] if self.ranking else None

    @property
    def confidence(self) -> float:
        return self.ranking[0][1] if self.ranking else 0.0


class Moment(NamedTuple):
    """The best label at one tick and its smoothed confidence, if the model has an opinion."""

    t_s: float
    best: str
    confidence: float
    is_new: bool
    """Whether a result came at this tick."""


class Timeline(NamedTuple):
    """What was shown and what was said, in seconds from the start."""

    truth: list[Interval]
    said: list[Span]
    duration_s: float
    rate_hz: float
    moments: Sequence[Moment] = ()
    settings: LabelSettings = LabelSettings()


@dataclass
class Results:
    """Truths are spelled as in `labels`. One that is not among them is an unknown class."""

    labels: tuple[str, ...]
    outcomes: list[Outcome] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    views: dict[str, Sequence[View]] = field(default_factory=dict)
    """What the model saw in its worst mistakes, by their names."""
    timeline: Timeline | None = None
    threshold: float = 0.5
    trained_on: int = 0
    """How many of the recordings the model was trained on."""
    silences: list[tuple[float, str, str, View]] = field(default_factory=list)
    """Annotated moments without a label: the time, the truth, the reason, and what was seen."""

    @property
    def known(self) -> list[Outcome]:
        vocabulary = set(self.labels)
        return [outcome for outcome in self.outcomes if outcome.truth in vocabulary]

    def worst(self) -> list[Outcome]:
        """The mistakes made with the most confidence."""
        vocabulary = set(self.labels)
        wrong = (
            o for o in self.outcomes if o.best != o.truth and (o.label or o.truth in vocabulary)
        )
        return sorted(wrong, key=lambda outcome: -outcome.confidence)[:WORST]


def spelled_as(labels: Sequence[str], truths: Iterable[str]) -> dict[str, str]:
    """Each truth's spelling in the vocabulary, or its own if it is not there."""
    spellings = {as_words(label): label for label in labels}
    return {truth: spellings.get(as_words(truth), truth) for truth in truths}
