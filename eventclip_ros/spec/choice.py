"""Which model to run: a preset or a folder, and what the user replaces in it."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from eventclip_ros.spec.base import Spec
from eventclip_ros.spec.framing import EVENTS_BY_STYLE, Style
from eventclip_ros.spec.labels import as_words, merged, parse_labels
from eventclip_ros.spec.manifest import MANIFEST, read_manifest
from eventclip_ros.spec.model import Calibration, ModelSpec
from eventclip_ros.spec.presets import PRESETS
from eventclip_ros.support.errors import ModelError, SettingError

_log = logging.getLogger(__name__)


class ModelChoice(Spec):
    """The parameters that say what the model is."""

    labels: tuple[str, ...] = Field(
        default=(),
        description="What to tell apart: comma-separated, or a list. Empty takes the model's own.",
    )
    model: str = Field(
        default="default",
        min_length=1,
        description="A preset (default, fast, paper or paper-ncars), or a model's folder.",
    )
    backbone: str = Field(
        default="",
        description="Replaces a preset's: open_clip's NAME/PRETRAINED, or an open_clip folder.",
    )
    style: Style | Literal[""] = Field(default="", description="Replaces a preset's frames.")
    max_windows: int = Field(
        default=0, ge=0, le=100, description="Most windows in one answer. 0 takes the model's."
    )
    prompts: tuple[str, ...] = Field(
        default=(), description="Replace the model's templates. Each holds {} for the label."
    )
    synonyms: tuple[str, ...] = Field(
        default=(), description="Other names of labels, each as in mug=coffee cup."
    )
    descriptions: tuple[str, ...] = Field(
        default=(), description="How labels look, each as in mug=with a handle at the side."
    )

    @field_validator("labels", mode="before")
    @classmethod
    def _split_labels(cls, labels: Any) -> tuple[str, ...]:
        if isinstance(labels, str | list | tuple) and all(isinstance(x, str) for x in labels):
            return parse_labels(labels)
        raise ValueError("give text, as in cat,mug,person, or a list of texts")

    @field_validator("prompts", "synonyms", "descriptions", mode="before")
    @classmethod
    def _list_texts(cls, texts: Any) -> Any:
        if isinstance(texts, str):
            return (texts,) if texts else ()
        return texts

    @field_validator("prompts")
    @classmethod
    def _check_prompts(cls, prompts: tuple[str, ...]) -> tuple[str, ...]:
        if any("{}" not in prompt for prompt in prompts):
            raise ValueError("each prompt needs {} where the label goes")
        return prompts

    @field_validator("synonyms", "descriptions")
    @classmethod
    def _check_pairs(cls, pairs: tuple[str, ...]) -> tuple[str, ...]:
        if not all(side.strip() for pair in pairs for side in pair.partition("=")):
            raise ValueError("write each as LABEL=TEXT")
        return pairs

    @property
    def model_folder(self) -> Path | None:
        """None for a preset."""
        return None if self.model in PRESETS else Path(self.model).expanduser()

    def model_spec(self) -> ModelSpec:
        """The model with the replacements made. A trained head keeps its labels beside them."""
        spec = self._from_folder(self.model_folder) if self.model_folder else self._from_preset()
        others = merged(spec.labels, self.labels)[len(spec.labels) :] if spec.head else ()
        if others and spec.head and not spec.head.takes_text_labels:
            raise SettingError(
                f"labels: an action model knows only its own, not {', '.join(others):.100}"
            )
        if self.prompts and self.prompts != spec.prompts:
            # What was fitted to other prompts does not hold. `familiar` compares frames alone.
            spec = spec.changed(calibration=Calibration(familiar=spec.calibration.familiar))
        return spec.changed(
            labels=merged(spec.trained_labels, self.labels or spec.labels),
            prompts=self.prompts or spec.prompts,
            synonyms=spec.synonyms | _by_label(self.synonyms),
            descriptions=spec.descriptions | _by_label(self.descriptions),
        )

    def _from_preset(self) -> ModelSpec:
        spec = PRESETS[self.model]
        framing = spec.framing.changed(max_windows=self.max_windows or spec.framing.max_windows)
        if self.style and self.style != framing.style:
            framing = framing.changed(style=self.style, events=EVENTS_BY_STYLE[self.style])
        backbone = self.backbone or spec.backbone
        if (backbone, framing.style) != (spec.backbone, spec.framing.style):
            spec = spec.changed(calibration=Calibration())  # It was fitted to both.
        return spec.changed(backbone=backbone, framing=framing)

    def _from_folder(self, folder: Path) -> ModelSpec:
        if not (folder / MANIFEST).is_file():
            raise SettingError(
                f"model: {self.model!r} is neither a folder with a {MANIFEST} nor one of the "
                f"presets {', '.join(PRESETS)}"
            )
        spec = read_manifest(folder)
        own = {
            "backbone": spec.backbone,
            "style": spec.framing.style,
            "max_windows": spec.framing.max_windows,
        }
        for name, value in own.items():
            if getattr(self, name) and getattr(self, name) != value:
                raise ModelError(
                    f"{name}: {folder} was made with {value}, not {getattr(self, name)}"
                )
        return spec

    def warn_of_unused_wordings(self, labels: Sequence[str]) -> None:
        """They are no error, since the labels may change while a node runs."""
        if unused := _by_label((*self.synonyms, *self.descriptions)).keys() - map(as_words, labels):
            _log.warning(
                "There are synonyms or descriptions, but no label, for: %s",
                ", ".join(sorted(unused)),
            )


def _by_label(pairs: Sequence[str]) -> dict[str, tuple[str, ...]]:
    texts: dict[str, tuple[str, ...]] = {}
    for label, _, text in (pair.partition("=") for pair in pairs):
        texts[as_words(label)] = (*texts.get(as_words(label), ()), text.strip())
    return texts
