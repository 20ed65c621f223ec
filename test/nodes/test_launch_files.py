"""The launch files on an interpreter that has none of our libraries, as a binary ROS's has not.

`launch` itself is in no registry, so its classes here only record their arguments.
"""

import json
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from eventclip_ros.nodes.launch.plan import LaunchArguments
from eventclip_ros.spec.settings import NODE_SETTINGS

ROOT = Path(__file__).parents[2]
PROGRAM = """
import json, runpy, sys, types
from pathlib import Path

class Recorded:
    def __init__(self, *arguments, **options):
        self.arguments, self.options = arguments, options

for name in "launch launch.actions launch_ros launch_ros.actions launch_ros.substitutions".split():
    sys.modules[name] = types.ModuleType(name)
    sys.modules[name].__getattr__ = lambda _: Recorded
root, file, given = sys.argv[1:]
sys.path.append(root)
context, started = types.SimpleNamespace(launch_configurations=json.loads(given)), {}
for action in runpy.run_path(file)["generate_launch_description"]().arguments[0]:
    if "function" not in action.options:
        default = action.options.get("default_value")
        context.launch_configurations.setdefault(*action.arguments, default)
        continue
    for process in (made.options for made in action.options["function"](context)):
        files = [json.loads(Path(path).read_text()) for path in process.get("parameters", [])]
        started[process.get("executable", "play")] = files or process.get("cmd", [])[1:]
print(json.dumps(started))
"""


def load(name, **given):
    command = [
        sys.executable,
        "-I",
        "-S",
        "-c",
        PROGRAM,
        ROOT,
        ROOT / "launch" / name,
        json.dumps(given),
    ]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("name", ["recognize.launch.py", "replay.launch.py"])
def test_a_launch_file_needs_only_the_standard_library(name):
    result = load(name, labels="on,7", bag="-a.bin", namespace="left", use_sim_time="true")
    assert result.returncode == 0, result.stderr
    started = json.loads(result.stdout)
    parameters = started["recognizer"][0]["/left/recognizer"]["ros__parameters"]
    assert (parameters["labels"], parameters["use_sim_time"]) == ("on,7", True)
    assert started.keys() - {"play"} == NODE_SETTINGS.keys()
    assert started.get("play", [])[-2:] == (["--", "-a.bin"] if "replay" in name else [])


@pytest.mark.parametrize("name", ["namespace", "params_file", "use_sim_time"])
def test_an_argument_that_no_node_would_see_is_refused_by_name(name):
    assert f"SettingError: {name}:" in load("recognize.launch.py", **{name: "no such"}).stderr


def test_each_argument_goes_to_the_nodes_that_have_such_a_parameter():
    for argument in fields(LaunchArguments):
        owners = [node for node, own in NODE_SETTINGS.items() if argument.name in own.model_fields]
        assert list(argument.metadata["nodes"]) == owners or argument.name == "use_sim_time"
