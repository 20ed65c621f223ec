"""From a folder of recordings to a model's folder."""

import tempfile
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from eventclip_ros.evaluation.team import join_team
from eventclip_ros.models.encoder import Parts
from eventclip_ros.models.model import Model
from eventclip_ros.models.store import load_model, save_model
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.recordings.syllabus import Syllabus
from eventclip_ros.recordings.unlabelled import unlabelled_samples
from eventclip_ros.spec.errors import ModelError
from eventclip_ros.spec.folder import check_replaceable
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.spec.training import TrainSettings
from eventclip_ros.training.job import Job
from eventclip_ros.training.methods import train_model
from eventclip_ros.training.run import Run, file_facts, run_folder


def train_folder(
    syllabus: Syllabus,
    out: Path,
    recognizer: RecognizerSettings,
    settings: TrainSettings,
    reading: ReadOptions | None = None,
) -> dict[str, Any] | None:
    """Train on the recognizer's model, less all that was trained in it, and write the result.

    Under `torchrun`, only the first process writes, and returns the summary.
    """
    settings = settings.changed(motions=syllabus.descriptions)
    earlier = check_replaceable(out)
    with join_team() as team:
        with team.leader_first():
            labels = () if recognizer.model_folder else syllabus.labels
            device = team.device(recognizer.device)
            loaded = load_model(recognizer.changed(labels=labels, device=device, rgb_topic=""))
        fuses = loaded.spec.fuses if settings.with_rgb is None else settings.with_rgb
        base = loaded.remade(loaded.spec.untrained().changed(labels=syllabus.labels, fuses=fuses))
        facts = (
            out.resolve(),
            base.spec.model_dump_json(),
            base.encoder.identity,
            settings.changed(save_every_s=0),
            reading,
            syllabus,
            [file_facts(path) for path in (*syllabus.files(), settings.partner) if path],
        )
        with run_folder(team, *facts) as folder:
            with team.leader_first():
                origins = unlabelled_samples(syllabus.unlabelled, folder, reading)
            team.wait()
            samples = [*syllabus.samples, *origins]
            run = Run(settings.seed, team, base.backbone.runtime, folder, settings.save_every_s)
            model, choice, more, notes = train_model(
                Job(base, samples, settings, reading, run, origins)
            )
            if not team.leads:
                return None
            _save_or_keep(model, out, notes, earlier)
    assert model.spec.head is not None
    return {
        "model": str(out.resolve()),
        "method": model.spec.head.method,
        "labels": list(syllabus.labels),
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
