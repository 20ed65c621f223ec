"""A training run: its seed, its processes, and the folder from which it resumes."""

import hashlib
import itertools
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import torch

from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.models.runtime.threads import side_by_side
from eventclip_ros.support.atomic import locked
from eventclip_ros.support.cache import (
    cache_folder,
    code_hash,
    is_whole,
    stand_in,
    trim_cache,
    warn_of_cache,
)
from eventclip_ros.support.distributed import World

_Item = TypeVar("_Item")
_Made = TypeVar("_Made")


@dataclass(frozen=True)
class Run:
    """Without a folder, nothing is saved on the way."""

    seed: int = 0
    world: World = World()  # noqa: RUF009 (immutable)
    runtime: Runtime = Runtime(torch.device("cpu"), "fp32")  # noqa: RUF009
    folder: Path | None = None
    save_every_s: float = 60.0

    @contextmanager
    def seeded(self, *purpose: object) -> Iterator[None]:
        """torch's random numbers depend on the seed and the purpose, not on what came before."""
        seed = int(digest(self.seed, *purpose)[:15], 16)
        gpus = [self.runtime.device] if self.runtime.device.type == "cuda" else []
        with torch.random.fork_rng(gpus):
            (torch.manual_seed if gpus else torch.default_generator.manual_seed)(seed)
            yield

    def each(
        self, what: str, items: Sequence[_Item], make: Callable[[_Item], _Made]
    ) -> list[_Made]:
        """For a `make` that caches on disk: a machine's processes share the work."""
        made = partial(side_by_side, what, make, runtime=self.runtime, shown=self.world.is_main)
        if self.world.size > 1:
            made(self.world.share(items))
            self.world.wait()
        return made(items)


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def file_facts(path: Path) -> list[tuple[str, int, int]]:
    """Changes when the file, or a file in the folder, does."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files]


@contextmanager
def run_folder(world: World, *facts: object) -> Iterator[Path]:
    """The same folder for the same facts. It stays if the block is cut short, to resume from."""
    with ExitStack() as stack:
        name = digest(world.size, code_hash("."), *facts)
        if world.is_main:
            name = str(_claim(name, stack))
        folder = Path(world.broadcast(name.encode()).decode())
        folder.mkdir(parents=True, exist_ok=True)  # On another machine.
        yield folder
        world.wait()
        shutil.rmtree(folder, ignore_errors=True)


def _claim(name: str, stack: ExitStack) -> Path:
    """A run's folder, less its damaged files. The same run, started twice, gets another."""
    runs = cache_folder() / "runs"
    for number in itertools.count():
        try:
            stack.enter_context(locked(folder := runs / f"{name}-{number}", wait=False))
            break
        except BlockingIOError:
            continue
        except OSError as error:
            warn_of_cache(error)
            return Path(stand_in().name, name)
    trim_cache()
    for file in [file for file in folder.rglob("*") if not is_whole(file)]:
        file.unlink()
    return folder
