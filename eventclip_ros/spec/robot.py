"""All three nodes' settings from one parameter file, read as ROS reads it."""

import difflib
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from eventclip_ros.spec.settings import (
    NAMESPACE,
    NODE_SETTINGS,
    ROS_PARAMETERS,
    LabelSettings,
    RecognizerSettings,
    WindowerSettings,
)
from eventclip_ros.support.errors import SettingError

_Sections = list[tuple[str, Mapping[str, Any]]]
_log = logging.getLogger(__name__)


class RobotSettings(NamedTuple):
    """In the order of `NODE_SETTINGS`."""

    windower: WindowerSettings = WindowerSettings()
    recognizer: RecognizerSettings = RecognizerSettings()
    labeler: LabelSettings = LabelSettings()

    @classmethod
    def read(
        cls, params_file: Path | None, namespace: str = "", **overrides: Any
    ) -> "RobotSettings":
        """The file's values, under those overrides that are not empty.

        Without a `namespace`, it is the one that the file names, or else the launch file's.
        """
        sections = _read_sections(params_file) if params_file else []
        namespace = namespace or _named_namespace(sections)
        for warning in unused_in(params_file, namespace) if params_file else ():
            _log.warning("%s", warning)
        settings: list[Any] = []
        for node, settings_class in NODE_SETTINGS.items():
            given: dict[str, Any] = {}
            for name, values in sections:
                given |= values if _reaches(name, namespace, node) else {}
            given |= {name: value for name, value in overrides.items() if value}
            fields = settings_class.model_fields
            settings.append(settings_class.parse({k: v for k, v in given.items() if k in fields}))
        return cls(*settings)


def unused_in(params_file: Path, namespace: str) -> Iterator[str]:
    """What has no effect. A file that a whole robot shares holds such things, so it is no error."""
    for name, values in _read_sections(params_file):
        if not (nodes := [node for node in NODE_SETTINGS if _reaches(name, namespace, node)]):
            meant = _hint(name.rpartition("/")[2], NODE_SETTINGS, "/**/")
            yield f"{params_file.name}: {name} is no node in /{namespace.strip('/')}{meant}"
            continue
        known = [key for node in nodes for key in NODE_SETTINGS[node].model_fields]
        for key in values:
            if key not in (*known, *ROS_PARAMETERS):
                meant = _hint(str(key), known)
                yield f"{params_file.name}: {key} is no parameter of {' or '.join(nodes)}{meant}"


def _hint(word: str, words: Iterable[str], prefix: str = "") -> str:
    close = difflib.get_close_matches(word, list(words), 1)
    return ", and has no effect" + (f". Did you mean {prefix}{close[0]}?" if close else "")


def _reaches(section: str, namespace: str, node: str) -> bool:
    """`*` stands for one part of a node's full name, and `**` for any number."""
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    parts = (wildcards.get(part, re.escape(f"/{part}")) for part in section.split("/")[1:])
    return bool(re.fullmatch("".join(parts), "/" + f"{namespace.strip('/')}/{node}".lstrip("/")))


def _named_namespace(sections: _Sections) -> str:
    places = (name.rpartition("/") for name, _ in sections)
    named = {place for place, _, node in places if node in NODE_SETTINGS and "*" not in place} - {
        ""
    }
    if len(named) > 1:
        raise SettingError(
            f"params_file: it sets up nodes in {', '.join(sorted(named))}: choose with --namespace"
        )
    return named.pop() if named else NAMESPACE


def _read_sections(params_file: Path) -> _Sections:
    try:
        sections = list(_sections(yaml.safe_load(params_file.read_bytes()), ""))
    except yaml.YAMLError as error:
        raise SettingError(f"params_file: {' '.join(str(error).split())}") from error
    if not sections:
        raise SettingError(f"params_file: {params_file} has no ros__parameters section")
    return sections


def _sections(tree: object, name: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key == "ros__parameters" and isinstance(value, dict):
            yield name, value
        else:
            yield from _sections(value, f"{name}/{str(key).strip('/')}")
