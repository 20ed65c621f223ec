"""From a folder of recordings to a model's folder."""

import tempfile
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from eventclip_ros.datasets.samples import Sample
from eventclip_ros.datasets.taught import in_takes, source_of
from eventclip_ros.datasets.training_set import TrainingSet
from eventclip_ros.datasets.unlabelled import unlabelled_samples
from eventclip_ros.models.encoders.frames import Parts
from eventclip_ros.models.model import Model
from eventclip_ros.models.store import load_model, save_model
from eventclip_ros.recordings.formats import fingerprint
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.spec.framing import PRESENT_S
from eventclip_ros.spec.manifest import check_replaceable
from eventclip_ros.spec.methods import imported
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.spec.training import TrainSettings
from eventclip_ros.support.distributed import join_world
from eventclip_ros.support.errors import ModelError
from eventclip_ros.support.subsampling import middles
from eventclip_ros.training.engine.familiarity import with_familiarity
from eventclip_ros.training.engine.job import Job, Trained
from eventclip_ros.training.engine.run import Run, file_facts, run_folder

_MOST_FINGERPRINTS = 20_000


def train_model(job: Job) -> Trained:
    trained = imported(job.settings.traits.trainer)(job)
    return trained if job.settings.traits.for_actions else with_familiarity(trained, job)


def train_folder(
    training_set: TrainingSet,
    out: Path,
    recognizer: RecognizerSettings,
    settings: TrainSettings,
    reading: ReadOptions | None = None,
) -> dict[str, Any] | None:
    """Train on the recognizer's model, less all that was trained in it, and write the result.

    Under `torchrun`, only the first process writes, and returns the summary.
    """
    settings = settings.changed(motions=training_set.descriptions)
    earlier = check_replaceable(out)
    with join_world() as world:
        with world.main_first():
            labels = () if recognizer.model_folder else training_set.labels
            device = world.device(recognizer.device)
            loaded = load_model(recognizer.changed(labels=labels, device=device, rgb_topic=""))
        fuses = loaded.spec.fuses if settings.with_rgb is None else settings.with_rgb
        base = loaded.remade(
            loaded.spec.untrained().changed(labels=training_set.labels, fuses=fuses)
        )
        facts = (
            out.resolve(),
            base.spec.model_dump_json(),
            base.encoder.identity,
            settings.changed(save_every_s=0),
            reading,
            training_set,
            [file_facts(path) for path in (*training_set.files(), settings.partner) if path],
        )
        with run_folder(world, *facts) as folder:
            with world.main_first():
                origins = unlabelled_samples(training_set.unlabelled, folder, reading)
            world.wait()
            samples = [*training_set.samples, *origins]
            negatives: Sequence[Sample] = training_set.negatives
            if not settings.traits.for_actions:  # Each example of a gesture is one of its own.
                window_s = base.spec.framing.max_age_s or PRESENT_S
                samples, negatives = (in_takes(own, window_s) for own in (samples, negatives))
            run = Run(settings.seed, world, base.backbone.runtime, folder, settings.save_every_s)
            model, choice, more, notes = train_model(
                Job(base, samples, settings, reading, run, origins, negatives)
            )
            if not world.is_main:
                return None
            spec = model.spec.changed(
                by_look_only=training_set.by_look_only,
                trained_on=_fingerprints(training_set, samples),
                examples=training_set.examples,
            )
            model = model.remade(spec, model.head, model.parts)
            _save_or_keep(model, out, notes, earlier)
    assert model.spec.head is not None
    return {
        "model": str(out.resolve()),
        "method": model.spec.head.method,
        "labels": list(training_set.labels),
        "samples": len(training_set.samples) + len(origins),
        "strength": choice.strength,
        # Among one label, the best is always right.
        "cross_validated_top1": choice.top1 if model.spec.head.labels > 1 else None,
        "zero_shot_top1": choice.zero_shot_top1 if model.spec.head.labels > 1 else None,
        **more,
    }


def _save_or_keep(model: Model, out: Path, notes: Parts, earlier: bytes) -> None:
    """Finished work is never thrown away: if `out` will not take it, another folder does."""
    try:
        save_model(model, out, notes=notes, replacing=earlier)
    except (ModelError, OSError) as error:
        name = f"{out.resolve().name}-{uuid.uuid4().hex[:6]}"
        for parent in (out.resolve().parent, Path.home(), Path(tempfile.gettempdir())):
            with suppress(OSError):
                save_model(model, parent / name, notes=notes)
                raise ModelError(
                    f"{error}\nThe trained model is kept in {parent / name}."
                ) from error
        raise


def _fingerprints(training_set: TrainingSet, samples: Sequence[Sample]) -> tuple[str, ...]:
    paths = {sample.path for sample in training_set.samples if sample.label}
    own = {*map(fingerprint, middles(sorted(paths), _MOST_FINGERPRINTS)), *map(source_of, samples)}
    return tuple(sorted(own - {""}))
