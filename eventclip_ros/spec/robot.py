"""All three nodes' settings from one parameter file, for replaying what a robot would do."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from eventclip_ros.spec.errors import SettingError
from eventclip_ros.spec.settings import (
    NODE_SETTINGS,
    LabelSettings,
    RecognizerSettings,
    WindowerSettings,
)


class RobotSettings(NamedTuple):
    """In the order of `NODE_SETTINGS`."""

    windower: WindowerSettings = WindowerSettings()
    recognizer: RecognizerSettings = RecognizerSettings()
    labeler: LabelSettings = LabelSettings()

    @classmethod
    def read(cls, params_file: Path | None, **overrides: Any) -> "RobotSettings":
        """The file's values, under those overrides that are not empty."""
        try:
            tree = yaml.safe_load(params_file.read_bytes()) if params_file else {}
        except yaml.YAMLError as error:
            raise SettingError(f"params_file: {' '.join(str(error).split())}") from error
        sections = list(_sections(tree, ""))
        if params_file and not sections:
            raise SettingError(f"params_file: {params_file} has no ros__parameters section")
        settings: list[Any] = []
        for node, settings_class in NODE_SETTINGS.items():
            if (
                len({name for name, _ in sections if name.endswith(f"/{node}") and "*" not in name})
                > 1
            ):
                raise SettingError(f"params_file: {params_file} sets up several nodes named {node}")
            given: dict[str, Any] = {}
            for name, values in sections:
                given |= values if name.rpartition("/")[2] in (node, "*", "**") else {}
            given |= {name: value for name, value in overrides.items() if value}
            fields = settings_class.model_fields
            settings.append(settings_class.parse({k: v for k, v in given.items() if k in fields}))
        return cls(*settings)


def _sections(tree: object, name: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key == "ros__parameters" and isinstance(value, dict):
            yield name, value
        else:
            yield from _sections(value, f"{name}/{str(key).strip('/')}")
