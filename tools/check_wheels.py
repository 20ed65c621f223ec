"""Check that the README's pip line resolves to wheels alone on the robots that people own."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Ubuntu 22.04 (Humble, JetPack 6) and 24.04 (Jazzy, Kilted): their Python and their glibc.
SYSTEMS = {"3.10": "2_35", "3.12": "2_39"}


def requirements() -> list[str]:
    (line,) = re.findall(r"^pip install (.*)$", (ROOT / "README.md").read_text(), re.MULTILINE)
    own = f"eventclip_ros[\\1] @ {ROOT.as_uri()}"
    return [re.sub(r"\./src/eventclip_ros\[(.*)]", own, item) for item in shlex.split(line)]


def resolves(python: str, platform: str, held: tuple[str, ...] = ()) -> bool:
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--system-certs"]
    command += ["--python-version", python, "--python-platform", platform]
    command += ["--only-binary", ":all:", "--no-binary", "eventclip_ros"]
    wanted = "\n".join([*requirements(), *held])
    result = subprocess.run(command, input=wanted, capture_output=True, text=True)
    print(f"Python {python}, {platform}", *held, result.stderr if result.returncode else "resolves")
    return not result.returncode


if __name__ == "__main__":
    results = [
        resolves(python, f"{machine}-manylinux_{glibc}")
        for python, glibc in SYSTEMS.items()
        for machine in ("x86_64", "aarch64")
    ]
    results.append(resolves("3.10", "aarch64-manylinux_2_35", ("torch==2.5.1",)))
    sys.exit(not all(results))
