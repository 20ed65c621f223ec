import numpy as np
from PIL import Image

from eventclip_ros.events.simulator import SimulatedCamera
from support.events import SMALL, all_events, write_atis

DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
SPAN_S = 0.8


def sweep(label, seed):
    """Chunks of a random patchwork that slides past the camera."""
    random = np.random.default_rng(seed)
    tiles = Image.fromarray(random.integers(20, 235, (16, 16), np.uint8))
    scene = tiles.resize((160, 160), Image.Resampling.BICUBIC)
    dx, dy = np.multiply(DIRECTIONS[label], random.uniform(16, 28))

    def view(share):
        x, y = 48 - dx * (share - 0.5), 56 - dy * (share - 0.5)
        return scene.resize(SMALL, box=(x, y, x + SMALL.width, y + SMALL.height))

    views = ((round(1e6 * SPAN_S * share), view(share)) for share in np.linspace(0, 1, 41))
    return list(SimulatedCamera(SMALL, seed=seed).watch(views))


def write_sweeps(root):
    for kind, label in enumerate(DIRECTIONS):
        for seed in range(11):
            file = root / ("train" if seed < 8 else "test") / label / f"{seed}.bin"
            write_atis(file, all_events(sweep(label, 100 * kind + seed)))
    return root
