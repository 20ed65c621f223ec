"""How a model stands to the data that it is evaluated on: in its labels, and in its training."""

import logging
from collections.abc import Sequence
from pathlib import Path

from eventclip_ros.recordings.formats import fingerprint
from eventclip_ros.spec.labels import as_words
from eventclip_ros.spec.model import ModelSpec
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.support.errors import SettingError

_log = logging.getLogger(__name__)


def with_vocabulary(settings: RecognizerSettings, truths: Sequence[str]) -> RecognizerSettings:
    """Take the data's labels, unless the user or a trained head has others. Name any difference."""
    spec = settings.model_spec()
    if not settings.labels and not spec.head:
        return settings.changed(labels=truths)
    vocabulary, present = set(map(as_words, spec.labels)), set(map(as_words, truths))
    outside = ", ".join(truth for truth in truths if as_words(truth) not in vocabulary)
    if not settings.labels and not vocabulary & present:
        raise SettingError(
            f"the model knows none of the labels {outside:.200}.\n"
            f"Its own are {', '.join(spec.labels):.200}."
        )
    if outside:
        _log.warning("Not in the vocabulary, so counted as unknown: %s", outside)
    if untested := [label for label in spec.trained_labels if as_words(label) not in present]:
        _log.warning("Trained, but not in the data: %s", ", ".join(untested))
    return settings


def count_trained_on(paths: Sequence[Path], spec: ModelSpec) -> int:
    """Figures on such recordings flatter the model, so there is a warning too."""
    own = set(spec.trained_on)
    if count := sum(path.exists() and fingerprint(path) in own for path in paths) if own else 0:
        _log.warning("The model was trained on %d of these %d recordings", count, len(paths))
    return count
