# Sourced by env.sh and setup.sh. Sets eventclip_root and eventclip_venv.
#
# The ROS wheels must never meet a sourced ROS install, whose libraries they would mix with their
# own, so each case has its own environment.
eventclip_root=$(cd "$(dirname "${BASH_SOURCE[0]:-$0}")/.." && pwd)
eventclip_venv="$eventclip_root/.venv${ROS_DISTRO:+-$ROS_DISTRO}${ROS_WHEELS:+-$ROS_WHEELS-wheels}"
