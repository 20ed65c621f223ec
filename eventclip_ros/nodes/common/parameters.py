"""ROS parameters from a settings class, which is their only declaration."""

import itertools
import sys
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from eventclip_ros.spec.base import Spec, bounds_of
from eventclip_ros.spec.robot import unused_in
from eventclip_ros.spec.settings import LIVE, NODE_SETTINGS, ROS_PARAMETERS, to_ros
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
