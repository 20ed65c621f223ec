"""One answer for a whole recording."""

import itertools
from typing import NamedTuple

from eventclip_ros.decision.reasons import why_unknown
from eventclip_ros.decision.scores import Ranking, rank
from eventclip_ros.frames.quality import judge
from eventclip_ros.models.features import Features
from eventclip_ros.models.model import Model
from eventclip_ros.pipeline.sample import cut_sample, photos_of
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.robot import RobotSettings


class Answer(NamedTuple):
    """The label is None unless the live nodes, too, would be sure enough of it."""

    label: str | None
    ranking: Ranking

    def reason(self, threshold: float) -> str | None:
        """Why there is no label, if there is none."""
        return (
            None
            if self.label
            else why_unknown(self.ranking, threshold, "nothing moves, or a light blinks")
        )


def classify_recording(
    recording: Recording, model: Model, settings: RobotSettings | None = None
) -> Answer:
    """If the model fuses, the recording's pictures count too."""
    settings, framing = settings or RobotSettings(), model.spec.framing
    cut = cut_sample(recording, framing, settings.windower)
    photos = photos_of(recording, framing, settings.windower.region) if model.spec.fuses else []
    least = settings.windower.least_events(framing, cut.sensor)
    moving = "moving" in map(judge, cut.windows, itertools.repeat(least), cut.flicker_removed)
    rgb = model.rgb.features(photos, cache=True) if photos else None
    views, features = cut.views(framing), []
    # One at a time where the model stops early. Otherwise a batch is faster.
    for batch in ([view] for view in views) if model.spec.certain < 1 else [views]:
        features.append(model.features(batch, cache=True))
        confidences = model.confidences(Features.cat(features), rgb)
        if confidences.max() > model.spec.certain:
            break
    ranking = rank(model.spec.labels, confidences)
    best, confidence = ranking[0]
    sure = confidence >= settings.labeler.thresholds(model.spec.threshold)[0]
    return Answer(best if sure and (moving or photos) else None, ranking)
