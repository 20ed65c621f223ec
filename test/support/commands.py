import json
import subprocess
import sys

EVENTCLIP = [sys.executable, "-m", "eventclip_ros"]


def eventclip(*arguments, timeout=600, **options):
    command = [*EVENTCLIP, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def eventclip_json(*arguments, **options):
    result = eventclip(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def refusal(*arguments, **options):
    """The message of a command that must refuse, briefly and without a traceback."""
    result = eventclip(*arguments, **options)
    assert result.returncode == 2, result.stderr
    assert not result.stdout
    assert "Traceback" not in result.stderr
    assert len(result.stderr.splitlines()) <= 3, result.stderr
    return result.stderr
