"""Teaching: examples are stored, a model learns from all of them, and the robot switches."""

import itertools
import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from eventclip_ros.datasets.folders import NEGATIVES
from eventclip_ros.datasets.taught import label_folder, save_examples
from eventclip_ros.datasets.training_set import plan_teaching
from eventclip_ros.events.events import Chunk
from eventclip_ros.nodes.client.client import Client
from eventclip_ros.nodes.client.recorder import Recorder
from eventclip_ros.nodes.client.remote import Remote
from eventclip_ros.nodes.launch.plan import full_namespace
from eventclip_ros.pipeline.windower import compile_kernels, crop
from eventclip_ros.recordings.formats import fingerprint
from eventclip_ros.recordings.pictures import pictures_within
from eventclip_ros.recordings.recording import Picture, Recording
from eventclip_ros.spec.labels import as_words
from eventclip_ros.spec.settings import RecognizerSettings, WindowerSettings
from eventclip_ros.spec.training import TrainSettings
from eventclip_ros.support.errors import ModelError, RecordingError, SettingError

_log = logging.getLogger(__name__)


class Teaching:
    """Of one label, or with None of none. What is not given follows the running nodes."""

    def __init__(
        self,
        client: Client,
        namespace: str,
        label: str | None,
        dataset: Path | None,
        model: str,
        method: str,
        span_s: float | None,
        with_rgb: bool | None,
        rgb_topic: str,
        detect: bool | None = None,
    ) -> None:
        if label:
            label_folder(Path(), label)
        self._client, self._robot = client, (robot := Remote(client, full_namespace(namespace)))
        self._live = live = robot.runs("recognizer") and robot.runs("windower")
        self._windower = WindowerSettings.parse(robot.parameters("windower") if live else {})
        running = RecognizerSettings.parse(robot.parameters("recognizer") if live else {})
        recognizer = running.changed(
            model=model or running.model, rgb_topic=rgb_topic or running.rgb_topic
        )
        spec = recognizer.model_spec()
        clip = spec.framing.clip
        self._fuses = (spec.fuses or bool(rgb_topic)) if with_rgb is None else with_rgb
        method = method or ("eventbind" if clip else "safe" if self._fuses else "discriminant")
        self._training = TrainSettings.parse(
            {"method": method, "with_rgb": with_rgb, "span_s": span_s}
        )
        if self._training.traits.for_actions:
            self._training = self._training.changed(span_s=span_s or (clip.span_s if clip else 1.0))
            recognizer = (
                recognizer
                if clip or model
                else recognizer.changed(model=self._training.traits.base_model)
            )
            self._by_text, kind = [], "gestures"
        else:
            # Folders of formats 1 and 2 do not say which of their taught names were labels before.
            own = running.model_spec() if live else spec
            taught = own.by_look_only if own.trained_on else own.trained_labels
            known = robot.vocabulary() if live else spec.labels
            self._by_text, kind = [name for name in known if name not in taught], "taught"
        self.takes_negatives = not self._training.traits.for_actions
        if label is None and not self.takes_negatives:
            raise SettingError(
                "--not is for objects: an action model learns by itself what is none"
            )
        home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
        self._dataset = (dataset or home / "eventclip" / namespace.strip("/") / kind).resolve()
        self._recognizer = recognizer
        self._isolates = self.takes_negatives and (running.detect if detect is None else detect)
        self._folder = label_folder(self._dataset, label) if label else self._dataset / NEGATIVES
        self._check_nothing_is_lost()

    def record(self, seconds: float, events_topic: str) -> int:
        """Store examples from the live camera. Returns their number."""
        robot, rgb_topic = self._robot, self._recognizer.rgb_topic
        if self._fuses and not rgb_topic:
            raise SettingError("rgb-topic: name the RGB camera's topic, or give --no-rgb")
        topic = self._windower.changed(
            events_topic=events_topic or self._windower.events_topic
        ).events_topic
        compile_kernels()
        _log.info("Recording for %g s: keep the object or the camera moving", seconds)
        # Beside the examples, since the system's folder for such files may lie in memory.
        place = next(parent for parent in self._folder.parents if parent.exists())
        with tempfile.TemporaryFile(dir=place) as file:
            recorder = Recorder(self._client, robot.resolve(topic), file)
            recorder.record(seconds, robot.resolve(rgb_topic, "recognizer") if self._fuses else "")
            return self._store(recorder.chunks(), recorder.pictures())

    def record_scene(self, seconds: float, events_topic: str) -> None:
        """What the camera sees without the object, if anything moves then."""
        self._folder = self._dataset / NEGATIVES
        with suppress(RecordingError):
            self.record(seconds, events_topic)

    def store(self, recording: Recording) -> int:
        pictures = recording.pictures() if self._fuses else iter(())
        return self._store(recording.chunks(), pictures, fingerprint(recording.path))

    def retrain(self, out: Path | None) -> dict[str, Any]:
        from eventclip_ros.models.store import load_model, save_model
        from eventclip_ros.training.train import train_folder

        training_set = plan_teaching(self._dataset, self._by_text)
        out = out or self._dataset.with_name(f"{self._dataset.name}-model")
        if training_set.samples:
            summary = train_folder(training_set, out, self._recognizer, self._training) or {}
        elif training_set.labels:
            model = load_model(self._recognizer)
            save_model(
                model.remade(model.spec.untrained().changed(labels=training_set.labels)), out
            )
            summary = {
                "model": str(out.resolve()),
                "labels": list(training_set.labels),
                "samples": 0,
            }
        else:
            raise RecordingError(f"{self._dataset} holds no example of any label")
        if self._live:
            self._robot.set("recognizer", "model", summary["model"])
        return summary | {"switched": self._live}

    def _store(self, chunks: Iterator[Chunk], pictures: Iterator[Picture], source: str = "") -> int:
        region, first = self._windower.region, list(itertools.islice(chunks, 1))
        pictures = pictures_within(pictures, region, first[0].sensor) if first else pictures
        cropped = (crop(chunk, region) for chunk in itertools.chain(first, chunks))
        span_us = round(1e6 * (self._training.span_s or 0))
        isolate = self._isolator() if self._isolates else None
        count = len(
            save_examples(cropped, self._folder, self._windower, pictures, span_us, source, isolate)
        )
        _log.info("Stored %d examples in %s", count, self._folder)
        return count

    def _isolator(self) -> Callable[[Chunk], Chunk]:
        from eventclip_ros.models.detection.store import load_detector
        from eventclip_ros.models.store import load_model
        from eventclip_ros.pipeline.isolate import isolated

        detector = load_detector(load_model(self._recognizer, fuses=False))
        return lambda shot: isolated(shot, detector)

    def _check_nothing_is_lost(self) -> None:
        taught = {as_words(folder.name) for folder in (*self._dataset.glob("*/"), self._folder)}
        spec = self._recognizer.model_spec()
        # In the model's own folder of examples, what is missing was removed on purpose.
        known = () if spec.examples == str(self._dataset) else spec.trained_labels
        if lost := [name for name in known if as_words(name) not in taught]:
            raise ModelError(
                f"{self._recognizer.model} was taught {', '.join(lost[:10])}, "
                f"which {self._dataset} lacks.\n"
                "Give the folder of its recordings as --dataset, or start from --model default."
            )
