"""Every method of training, registered once. No other code asks which method it has."""

import importlib
from typing import Any, NamedTuple, get_args

from eventclip_ros.spec.heads import (
    ActionPart,
    ActionSpec,
    Adapter,
    AdapterSpec,
    EnsembleSpec,
    HeadSpec,
    SafePart,
    SafeSpec,
)


class Method(NamedTuple):
    """Code is named and not imported, since settings are checked before torch loads."""

    trainer: str
    """A function from a `Job` to a `Trained`."""
    spec: type[HeadSpec] = HeadSpec
    scorer: str = "models.heads.scorers.HeadScorer"
    options: tuple[str, ...] = ()
    """Those of `train` that only some methods read."""
    parts: tuple[str, ...] = ()
    """What `--without` may leave out."""
    uses_rgb: bool | None = None
    """Whether it needs RGB or cannot use any. None leaves that open."""
    for_actions: bool = False
    base_model: str = "default"
    """What it builds on, unless the user names another."""


_ADAPTER = Method(
    "training.methods.adapters.train_adapter", AdapterSpec, "models.heads.scorers.AdapterScorer"
)
_CNN = Method(
    "training.methods.ensemble.train_cnn",
    EnsembleSpec,
    "models.heads.ensemble.EnsembleScorer",
    ("adapter", "cnn"),
)
_EVENTBIND = Method(
    "training.methods.action.train_eventbind",
    ActionSpec,
    "models.action.scorer.ActionScorer",
    ("layers", "frames", "without", "label_prompt", "span_s", "look", "cut"),
    get_args(ActionPart),
    uses_rgb=False,
    for_actions=True,
    base_model="fast",  # A clip is eight frames.
)

METHODS = {
    **dict.fromkeys(get_args(Adapter), _ADAPTER),
    "finetune": Method("training.methods.finetune.finetune", options=("layers", "lora")),
    "self-train": _ADAPTER._replace(
        trainer="training.methods.self_train.self_train",
        options=("adapter", "threshold", "top_k", "rounds", "unlabelled"),
    ),
    "cnn": _CNN,
    "ensemble": _CNN._replace(
        trainer="training.methods.ensemble.train_ensemble", options=(*_CNN.options, "partner")
    ),
    "safe": Method(
        "training.methods.safe.train_safe",
        SafeSpec,
        "models.heads.safe.SafeScorer",
        ("layers", "frames", "without", "label_prompt", "size"),
        get_args(SafePart),
        uses_rgb=True,
    ),
    "eventbind": _EVENTBIND,
    "poker": _EVENTBIND._replace(
        trainer="training.methods.action.train_poker",
        options=(*_EVENTBIND.options, "fusion", "motions"),
    ),
}


def imported(name: str) -> Any:
    """A function or a class of this package, by its dotted name within it."""
    module, _, attribute = name.rpartition(".")
    return getattr(importlib.import_module(f"eventclip_ros.{module}"), attribute)
