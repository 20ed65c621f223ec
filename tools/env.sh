# source tools/env.sh
# Puts eventclip, python and rclpy on the path, and keeps DDS on this machine.
source "$(dirname "${BASH_SOURCE[0]:-$0}")/venv.sh"
if [ ! -f "$eventclip_venv/ready" ]; then
  echo "Run 'make setup' in $eventclip_root first." >&2
  return 1
fi

source "$eventclip_venv/bin/activate"
eventclip_overlay="$eventclip_venv/interfaces/install"
if [ -z "${ROS_DISTRO:-}" ]; then
  export AMENT_PREFIX_PATH="$eventclip_venv${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}"
fi
if [ -d "$eventclip_overlay" ]; then
  export AMENT_PREFIX_PATH="$eventclip_overlay${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}"
  export LD_LIBRARY_PATH="$eventclip_overlay/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
  PYTHONPATH="$(dirname "$(find "$eventclip_overlay" -name '*_msgs' -path '*-packages/*' -prune | head -n 1)")${PYTHONPATH:+:$PYTHONPATH}"
  export PYTHONPATH
fi

export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
if [ "${ROS_DISTRO:-}" = humble ]; then export ROS_LOCALHOST_ONLY=1; fi
unset eventclip_root eventclip_venv eventclip_overlay
