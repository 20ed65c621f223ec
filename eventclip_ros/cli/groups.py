"""Options that are declared once, as a dataclass, and taken by any command as one parameter."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Annotated, Any, get_args

from typer import Option


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer must see it: with each group's fields as parameters of its own."""
    parameters, groups = [], {}
    for name, parameter in inspect.signature(command).parameters.items():
        if not is_dataclass(group := parameter.annotation):
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
            continue
        groups[name] = parameter.annotation
        for field in fields(group):
            kind: Any = field.type
            if not get_args(kind):  # A launch argument, whose declaration knows no typer.
                flag = f"--{field.name.replace('_', '-')}"
                kind = Annotated[kind, Option(flag, help=field.metadata["description"])]
            parameters.append(
                inspect.Parameter(
                    field.name, parameter.KEYWORD_ONLY, default=field.default, annotation=kind
                )
            )

    @functools.wraps(command)
    def run(**given: Any) -> None:
        made = {
            name: group(**{field.name: given.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**given, **made)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
