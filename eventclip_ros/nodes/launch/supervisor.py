"""Starts the three nodes as processes, where `ros2 launch` is not installed."""

import logging
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from eventclip_ros.nodes.launch.plan import RESPAWN_DELAY_S, LaunchArguments, NodePlan, plan_nodes
from eventclip_ros.nodes.main import SUPERVISOR
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.support.errors import REFUSED, NodeError

_END_S = 1.5

_log = logging.getLogger(__name__)


class Supervisor:
    """A context in which the nodes run. `check` keeps them running."""

    def __init__(self, arguments: LaunchArguments, *, trial: bool = False) -> None:
        """In a `trial`, nodes log errors only, and none is started again."""
        given = {name: value for name, value in asdict(arguments).items() if name != "params_file"}
        RobotSettings.read(None, **given).recognizer.model_spec()  # Sooner than the nodes would.
        self._scratch = tempfile.TemporaryDirectory(prefix="eventclip-")
        self._plans = plan_nodes(arguments, Path(self._scratch.name))
        self._trial = trial
        self._died_s: dict[str, float] = {}
        self.respawns = 0
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> "Supervisor":
        try:
            for plan in self._plans:
                self._start(plan)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.terminate()
        deadline_s = time.monotonic() + _END_S
        for process in self.processes.values():
            try:
                process.wait(max(deadline_s - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self._scratch.cleanup()

    def check(self) -> None:
        """Start a dead node again. Raise NodeError if one refused its settings."""
        for plan in self._plans:
            if (status := self.processes[plan.name].poll()) is None:
                continue
            if status == REFUSED or self._trial:
                raise NodeError(f"the {plan.name} could not run")
            if (
                time.monotonic() - self._died_s.setdefault(plan.name, time.monotonic())
                > RESPAWN_DELAY_S
            ):
                _log.warning("The %s ended with status %d: starting it again", plan.name, status)
                del self._died_s[plan.name]
                self.respawns += 1
                self._start(plan)

    def _start(self, plan: NodePlan) -> None:
        command = [sys.executable, "-m", "eventclip_ros.nodes", plan.name]
        command += ["--ros-args", "-r", f"__ns:={plan.namespace}"]
        for file in plan.params_files:
            command += ["--params-file", str(file)]
        if self._trial:
            command += ["--log-level", "error"]
        # Standard output is kept for the command's result.
        self.processes[plan.name] = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=2,
            env={**os.environ, SUPERVISOR: str(os.getpid())},
        )
