"""The base of all validated, immutable descriptions."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from eventclip_ros.support.errors import SettingError

_Self = TypeVar("_Self", bound="Spec")


class Spec(BaseModel):
    """Plain data that refuses a bad or unknown field by name."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, protected_namespaces=()
    )

    @classmethod
    def parse(cls: type[_Self], values: Mapping[str, Any]) -> _Self:
        """Validate values that a user gave."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            name = ".".join(str(part) for part in first["loc"])
            reason = first["msg"].removeprefix("Value error, ")
            given = "" if first["type"] == "missing" else f" (got {first['input']!r:.80})"
            raise SettingError(f"{name}: {reason}{given}" if name else reason) from error

    def changed(self: _Self, **values: Any) -> _Self:
        """A validated copy with other values."""
        return self.parse({**dict(self), **values})


def bounds_of(field: FieldInfo) -> list[float]:
    """The least and the greatest value of a number, or nothing for another field."""
    return [getattr(m, end) for end in ("ge", "le") for m in field.metadata if hasattr(m, end)]
