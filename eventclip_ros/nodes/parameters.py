"""ROS parameters from a settings class, which is their only declaration."""

from typing import TypeVar

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from eventclip_ros.spec.base import Spec, bounds_of
from eventclip_ros.spec.settings import LIVE, NODE_SETTINGS, to_ros

_Settings = TypeVar("_Settings", bound=Spec)


def declare(node: Node, settings_class: type[_Settings]) -> _Settings:
    """Validate the node's overrides and declare every parameter with its descriptor.

    The node must have been made with `automatically_declare_parameters_from_overrides`.
    """
    given = {name: p.value for name, p in node.get_parameters_by_prefix("").items()}
    known = {
        "use_sim_time",
        "start_type_description_service",
        *(name for s in NODE_SETTINGS.values() for name in s.model_fields),
    }
    # A file that a whole robot shares may hold other nodes' parameters, so this is no error.
    for name in given.keys() - known:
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
