"""ROS parameters from a settings class, which is their only declaration."""

import array
import itertools
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from eventclip_ros.spec.base import Spec, bounds_of
from eventclip_ros.spec.robot import unused_in
from eventclip_ros.spec.settings import LIVE, NODE_SETTINGS, ROS_PARAMETERS, to_ros
from eventclip_ros.support.atomic import draft_of
from eventclip_ros.support.cache import is_whole
from eventclip_ros.support.errors import SettingError

_Settings = TypeVar("_Settings", bound=Spec)


def declare(node: Node, settings_class: type[_Settings]) -> _Settings:
    """Validate the node's overrides and declare every parameter with its descriptor.

    The node must have been made with `automatically_declare_parameters_from_overrides`.
    """
    given = {name: p.value for name, p in node.get_parameters_by_prefix("").items()}
    known = {*ROS_PARAMETERS, *(name for s in NODE_SETTINGS.values() for name in s.model_fields)}
    # The label publisher reports what parameter files hold in vain.
    for name in given.keys() - known if "--params-file" not in sys.argv else ():
        node.get_logger().warning(f"{name} is no parameter of eventclip_ros, and has no effect")
    fields = settings_class.model_fields
    settings = settings_class.parse(
        {k: v for k, v in given.items() if k in fields and v is not None}
    )
    for name, field in fields.items():
        if name in given:
            node.undeclare_parameter(name)
        value = to_ros(getattr(settings, name))
        node.declare_parameter(name, value, _describe(name, field), ignore_override=True)
    return settings


def _describe(name: str, field: FieldInfo) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=field.description, read_only=name not in LIVE, dynamic_typing=name in LIVE
    )
    bounds = bounds_of(field)
    if bounds and field.annotation is int:
        descriptor.integer_range = [IntegerRange(from_value=min(bounds), to_value=max(bounds))]
    elif bounds:
        limits = FloatingPointRange(from_value=min(bounds), to_value=max(bounds))
        descriptor.floating_point_range = [limits]
    return descriptor


def warn_of_unused_sections(node: Node) -> None:
    """ROS passes over a misspelt node or key in a parameter file without a word."""
    for option, file in itertools.pairwise(sys.argv):
        if option == "--params-file":
            with suppress(SettingError):  # ROS has accepted the file, and its reading counts.
                for warning in unused_in(Path(file), node.get_namespace()):
                    node.get_logger().warning(warning)


class LiveParameters(Generic[_Settings]):
    """A node's settings, of which those in `LIVE` can be set, and then outlast a respawn."""

    def __init__(
        self, node: Node, settings_class: type[_Settings], apply: Callable[[dict[str, Any]], None]
    ) -> None:
        """`apply` puts changes into effect and calls `keep`, or raises to refuse them."""
        self._node, self._apply, self._mirroring = node, apply, False
        self._live = [name for name in LIVE if name in settings_class.model_fields]
        self.settings = declare(node, settings_class)
        self._file = dict(self.settings)["changes_file"]
        if self._file and is_whole(Path(self._file)):
            self.settings = self.settings.changed(**json.loads(Path(self._file).read_text()))
        node.add_on_set_parameters_callback(self._change)
        self.mirror()

    def keep(self, settings: _Settings) -> None:
        if self._file and settings != self.settings:
            with draft_of(Path(self._file)) as draft:
                draft.write_text(json.dumps({name: getattr(settings, name) for name in self._live}))
        self.settings = settings

    def mirror(self) -> None:
        """Keep the parameters true after a respawn, or when a model brought its own labels."""
        shown = self.settings.parse(
            {name: self._node.get_parameter(name).value for name in self._live}
        )
        wanted = {name: getattr(self.settings, name) for name in self._live}
        self._mirroring = True
        if stale := [
            Parameter(k, value=to_ros(v)) for k, v in wanted.items() if v != getattr(shown, k)
        ]:
            self._node.set_parameters(stale)
        self._mirroring = False

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {p.name: _plain(p.value) for p in parameters if p.name in self._live}
        try:
            if changes and not self._mirroring:
                self._apply(changes)
        except Exception as error:  # Whatever kept the change from working, the old settings do.
            self._node.get_logger().warning(f"Refused: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _plain(value: Any) -> Any:
    """A list of numbers arrives as an array."""
    return value.tolist() if isinstance(value, array.array) else value
