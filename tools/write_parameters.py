"""Write config/params.yaml and docs/parameters.md from the declarations in spec/settings.py."""

import json
from dataclasses import fields
from pathlib import Path

from pydantic.fields import FieldInfo

from eventclip_ros.nodes.launch.plan import LaunchArguments
from eventclip_ros.spec.base import Spec, bounds_of
from eventclip_ros.spec.settings import NODE_SETTINGS, to_ros

ROOT = Path(__file__).resolve().parents[1]

INTRODUCTION = """# Parameters

`tools/write_parameters.py` writes this page from the declarations in the source.

Put parameters in a copy of [config/params.yaml](../config/params.yaml), and pass it as
`params_file`. A launch argument that is given overrides the file. A bad value is refused by name,
and ends the launch. As in ROS, a section must name its node in full, as `/eventclip/windower` or
`/**/windower` do. An unknown key or node gets a warning.
`labels`, `model`, `synonyms`, `roi`, `enter_confidence`, `exit_ratio` and `hold_s` can be set while
their node runs. The call returns once the change is in effect, the old model works until then, and
the change survives a respawn. A change that fails is refused with its reason. All other parameters
are read-only.

```bash
ros2 param set /eventclip/recognizer labels "cat,mug,human face"
```

## Launch arguments

`eventclip run` takes the same as options, such as `--events-topic`.
"""


def default(field: FieldInfo) -> str:
    return json.dumps(to_ros(field.default))


def table(settings: type[Spec]) -> str:
    lines = ["| Name | Default | Range | Meaning |", "|---|---|---|---|"]
    for name, field in settings.model_fields.items():
        span = " to ".join(f"{bound:,}" for bound in bounds_of(field))
        lines.append(f"| `{name}` | `{default(field)}` | {span} | {field.description} |")
    return "\n".join(lines) + "\n"


def arguments() -> str:
    lines = ["| Name | Default | Meaning |", "|---|---|---|"]
    for field in fields(LaunchArguments):
        meaning = field.metadata["description"]
        lines.append(f"| `{field.name}` | `{json.dumps(field.default)}` | {meaning} |")
    return "\n".join(lines) + "\n"


def section(node: str, settings: type[Spec]) -> str:
    lines = [f"/**/{node}:", "  ros__parameters:"]
    for name, field in settings.model_fields.items():
        lines += [f"    # {field.description}", f"    {name}: {default(field)}"]
    return "\n".join(lines) + "\n"


def contents() -> dict[Path, str]:
    tables = (f"## {node}\n\n{table(settings)}" for node, settings in NODE_SETTINGS.items())
    heading = (
        "# Every parameter at its default. Copy this file, and pass the copy as params_file.\n"
    )
    sections = (section(node, settings) for node, settings in NODE_SETTINGS.items())
    return {
        ROOT / "docs/parameters.md": "\n".join([INTRODUCTION, arguments(), *tables]),
        ROOT / "config/params.yaml": "\n".join([heading, *sections]),
    }


if __name__ == "__main__":
    for path, text in contents().items():
        path.write_text(text)
