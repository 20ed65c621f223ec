#!/usr/bin/env bash
# Makes the environment for the demo and the tests. Does nothing if it is up to date.
set -euo pipefail
source "$(dirname "$0")/venv.sh"
cd "$eventclip_root"

recipe=$(cat <(pwd) setup.py tools/setup.sh tools/make_interfaces.py tools/requirements-*.txt | cksum)
[ "$(cat "$eventclip_venv/ready" 2>/dev/null)" != "$recipe" ] || exit 0

step() { printf '\n==> %s\n' "$1"; }
python="$eventclip_venv/bin/python"
exec >&2

step "1/4 Python environment in $eventclip_venv"
if [ -n "${ROS_DISTRO:-}" ]; then
  echo "Using the ROS 2 $ROS_DISTRO that is sourced."
  [ -x "$eventclip_venv/bin/pip" ] || "${PYTHON:-python3}" -m venv --system-site-packages "$eventclip_venv"
  ros=("numpy<2")  # ROS's compiled modules are built against NumPy 1.
else
  [ -x "$eventclip_venv/bin/pip" ] || "${PYTHON:-python3}" -m venv "$eventclip_venv"
  ros=(-r "tools/requirements-${ROS_WHEELS:-jazzy}.txt")
fi

step "2/4 torch"
"$python" -m pip show --quiet torch 2>/dev/null || "$python" -m pip install "torch<=2.14.1" "torchvision<=0.29.1"
# Holding torch at its version keeps pip from replacing it: a Jetson needs NVIDIA's build.
"$python" -m pip list --format freeze | grep -E '^torch(vision)?==' >"$eventclip_venv/keep-torch.txt"

step "3/4 eventclip_ros and its libraries"
"$python" -m pip install -c "$eventclip_venv/keep-torch.txt" -e '.[all,bench]' -r tools/requirements-dev.txt "${ros[@]}"

step "4/4 Message packages that ROS lacks"
"$python" tools/make_interfaces.py "$eventclip_venv/interfaces"

echo "$recipe" >"$eventclip_venv/ready"
