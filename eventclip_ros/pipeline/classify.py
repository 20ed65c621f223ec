"""One answer for a whole recording."""

from typing import NamedTuple

from eventclip_ros.decision.scores import Ranking, rank
from eventclip_ros.models.model import Model
from eventclip_ros.pipeline.sample import sample_planes
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.settings import LabelSettings


class Answer(NamedTuple):
    """The label is None unless it is as confident as the live nodes demand."""

    label: str | None
    ranking: Ranking


def classify_recording(
    recording: Recording, model: Model, settings: LabelSettings | None = None
) -> Answer:
    features = model.features(sample_planes(recording, model.spec.framing), cache=True)
    ranking = rank(model.spec.labels, model.confidences(features))
    best, confidence = ranking[0]
    return Answer(
        best if confidence >= (settings or LabelSettings()).enter_confidence else None, ranking
    )
