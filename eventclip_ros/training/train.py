"""From a folder of recordings to a model's folder."""

import tempfile
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from eventclip_ros.datasets.training_set import TrainingSet
from eventclip_ros.datasets.unlabelled import unlabelled_samples
from eventclip_ros.models.encoders.frames import Parts
from eventclip_ros.models.model import Model
from eventclip_ros.models.store import load_model, save_model
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.spec.manifest import check_replaceable
from eventclip_ros.spec.methods import imported
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.spec.training import TrainSettings
from eventclip_ros.support.distributed import join_world
from eventclip_ros.support.errors import ModelError
from eventclip_ros.training.engine.job import Job, Trained
from eventclip_ros.training.engine.run import Run, file_facts, run_folder


def train_model(job: Job) -> Trained:
    return imported(job.settings.traits.trainer)(job)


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
            run = Run(settings.seed, world, base.backbone.runtime, folder, settings.save_every_s)
            model, choice, more, notes = train_model(
                Job(base, samples, settings, reading, run, origins)
            )
            if not world.is_main:
                return None
            _save_or_keep(model, out, notes, earlier)
    assert model.spec.head is not None
    return {
        "model": str(out.resolve()),
        "method": model.spec.head.method,
        "labels": list(training_set.labels),
        "samples": len(samples),
        "strength": choice.strength,
        "cross_validated_top1": choice.top1,
        "zero_shot_top1": choice.zero_shot_top1,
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
