"""Each method's recipe, by its name."""

import importlib

from eventclip_ros.training.job import Job, Trained

# Recipes are imported when they are needed, since some have libraries of their own.
_RECIPES = {
    "finetune": "finetune.finetune",
    "self-train": "self_train.self_train",
    "safe": "safe.train_safe",
    "eventbind": "action.train_action",
    "poker": "action.train_action",
    "cnn": "ensemble.train_ensemble",
    "ensemble": "ensemble.train_ensemble",
}


def train_model(job: Job) -> Trained:
    module, function = _RECIPES.get(job.settings.method, "adapt.adapt").split(".")
    trained: Trained = getattr(importlib.import_module(f"{__package__}.{module}"), function)(job)
    return trained
