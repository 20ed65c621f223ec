"""Build the message packages from their field lists, for machines without ROS.

The fields alone decide a message's type hash, so these packages talk to real drivers. Their
sources are written under the environment, out of sight of a user's colcon workspace.

    make_interfaces.py WORKSPACE
"""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

PACKET = (
    "std_msgs/Header header, uint32 height, uint32 width, uint64 seq, uint64 time_base, "
    "string encoding, bool is_bigendian, uint8[] events"
)
ARRAY = {
    "Event": "uint16 x, uint16 y, builtin_interfaces/Time ts, bool polarity",
    "EventArray": "std_msgs/Header header, uint32 height, uint32 width, Event[] events",
}
PACKAGES = {
    "event_camera_msgs": {"EventPacket": PACKET},
    # Older drivers' packages, which the tests publish.
    "event_array_msgs": {"EventArray": PACKET},
    **dict.fromkeys(("dvs_msgs", "prophesee_event_msgs", "dv_ros_msgs", "dv_ros2_msgs"), ARRAY),
    "vision_msgs": {
        "Classification": "std_msgs/Header header, ObjectHypothesis[] results",
        "ObjectHypothesis": "string class_id, float64 score",
        "LabelInfo": "std_msgs/Header header, VisionClass[] class_map, float32 threshold",
        "VisionClass": "uint16 class_id, string class_name",
        "Detection2DArray": "std_msgs/Header header, Detection2D[] detections",
        "Detection2D": "std_msgs/Header header, ObjectHypothesisWithPose[] results, "
        "BoundingBox2D bbox, string id",
        "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis, "
        "geometry_msgs/PoseWithCovariance pose",
        "BoundingBox2D": "vision_msgs/Pose2D center, float64 size_x, float64 size_y",
        "Pose2D": "vision_msgs/Point2D position, float64 theta",
        "Point2D": "float64 x, float64 y",
    },
}

PACKAGE_XML = """<?xml version="1.0"?>
<package format="3">
  <name>{name}</name>
  <version>0.0.0</version>
  <description>The messages of {name} that eventclip_ros uses</description>
  <maintainer email="maintainers@example.org">eventclip_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""

CMAKE_LISTS = """cmake_minimum_required(VERSION 3.16)
project({name})
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
rosidl_generate_interfaces({name} {files} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""


def write_package(folder: Path, messages: dict[str, str]) -> None:
    (folder / "msg").mkdir(parents=True, exist_ok=True)
    for message, fields in messages.items():
        (folder / "msg" / f"{message}.msg").write_text(fields.replace(", ", "\n") + "\n")
    files = " ".join(f"msg/{message}.msg" for message in messages)
    (folder / "package.xml").write_text(PACKAGE_XML.format(name=folder.name))
    (folder / "CMakeLists.txt").write_text(CMAKE_LISTS.format(name=folder.name, files=files))


def forget_wheel_builder() -> None:
    """Blank the include paths of the machine that built the ROS wheels, which CMake rejects."""
    for export in Path(sys.prefix).glob("share/*/cmake/*generator_pyExport.cmake"):
        export.write_text(re.sub(r'"/opt/python/[^"]*"', '""', export.read_text()))


def installed_elsewhere(name: str, workspace: Path) -> bool:
    found = importlib.util.find_spec(name)
    return found is not None and not Path(found.origin or "").is_relative_to(workspace)


def main() -> None:
    workspace = Path(sys.argv[1]).resolve()
    missing = [name for name in PACKAGES if not installed_elsewhere(name, workspace)]
    if not missing:
        return
    for name in missing:
        write_package(workspace / "src" / name, PACKAGES[name])
    forget_wheel_builder()
    environment = {
        "AMENT_PREFIX_PATH": sys.prefix,
        "CMAKE_PREFIX_PATH": sys.prefix,
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    subprocess.run(
        [sys.executable, "-m", "colcon", "build", "--merge-install", "--cmake-args",
         "-Wno-unused-cli", "-Wno-author", "-DBUILD_TESTING=OFF",
         f"-DPython3_EXECUTABLE={sys.executable}"],
        cwd=workspace, env=environment, check=True,
    )  # fmt: skip


if __name__ == "__main__":
    main()
