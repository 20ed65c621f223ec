"""Procedural scenes to train the reconstruction on: shapes, strokes and pieces of free pictures."""

from importlib import resources

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

SIDE = 320

# Public domain or CC0, as scikit-image's documentation says of each.
PICTURES = (
    "brick.png", "camera.png", "cell.png", "clock_motion.png", "grass.png", "gravel.png",
    "hubble_deep_field.jpg", "ihc.png", "retina.jpg", "text.png", "astronaut.png", "chelsea.png",
    "coffee.png", "rocket.jpg", "coins.png",
)  # fmt: skip


class SceneMaker:
    """Paints grey pictures [SIDE, SIDE] with the edges, textures and shading of real ones."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        folder = resources.files("skimage.data")
        self._pictures = [Image.open((folder / name).open("rb")).convert("L") for name in PICTURES]
        self._pictures += self._pictures[-5:] + self._pictures[1:2] * 2  # Those that show objects.

    def scene(self) -> NDArray[np.uint8]:
        random = self._random
        if random.random() < 0.25:
            return np.asarray(self._piece(SIDE))
        canvas = self._fill(SIDE)
        for _ in range(random.integers(4, 22)):
            side = int(random.uniform(40, 170))
            canvas.paste(self._thing(side), self._corner(SIDE, side), self.outline(side))
        return np.asarray(canvas)

    def outline(self, side: int) -> Image.Image:
        """A mask: an ellipse, a box, a polygon, a blob, strokes or letters."""
        random = self._random
        mask = Image.new("L", (2 * side, 2 * side))
        draw, kind = ImageDraw.Draw(mask), random.random()
        half = side * random.uniform(0.15, 1)
        if kind < 0.18:
            draw.ellipse((0, side - half, 2 * side, side + half), 255)
        elif kind < 0.38:
            box = (0.3 * side, side - 0.7 * half, 1.7 * side, side + 0.7 * half)
            draw.rounded_rectangle(box, int(half * random.uniform(0, 0.5)), 255)
        elif kind < 0.78:
            smooth = kind > 0.52
            angles = np.sort(random.uniform(0, 2 * np.pi, 90 if smooth else random.integers(3, 9)))
            waves = sum(
                random.normal(0, 0.3 / k) * np.cos(k * angles + random.uniform(0, 7))
                for k in range(2, 10)
            )
            radii = np.clip(0.65 + waves, 0.1, 1) * side
            draw.polygon(
                list(
                    zip(side + radii * np.cos(angles), side + radii * np.sin(angles), strict=True)
                ),
                255,
            )
        elif kind < 0.95:
            width = int(random.uniform(2, 4 + side / 8))
            for _ in range(random.integers(1, 5)):
                start, sweep = random.uniform(0, 360, 2)
                if random.random() < 0.5:
                    draw.line(tuple(random.uniform(0, 2 * side, 4)), 255, width)
                else:
                    draw.arc(
                        (0, side - half, 2 * side, side + half), start, start + sweep, 255, width
                    )
        else:
            letters = "".join(map(chr, random.integers(48, 122, 4)))
            draw.text(
                (0, side / 2),
                letters,
                255,
                ImageFont.load_default(max(side * 3 // 4, 8)),
                stroke_width=side // 40,
            )
        angle = random.uniform(0, 360) if random.random() < 0.6 else 90 * int(random.integers(4))
        return mask.rotate(angle).reduce(2)

    def _thing(self, side: int) -> Image.Image:
        """A surface with smaller parts on it, whose sizes follow a power law."""
        surface = self._fill(side)
        for _ in range(self._random.integers(2, 20)):
            part = max(int(side * 0.06 * 14 ** (self._random.random() ** 1.5)), 4)
            surface.paste(self._fill(part), self._corner(side, part), self.outline(part))
        return surface

    def _fill(self, side: int) -> Image.Image:
        """Flat, shaded or textured."""
        random = self._random
        level, kind = random.uniform(-15, 280), random.random()
        if kind < 0.2:
            return Image.new("L", (side, side), int(np.clip(level, 0, 255)))
        if kind < 0.5:
            cells = random.integers(2, 6, 2)
            coarse = Image.fromarray(
                random.normal(level, random.uniform(5, 50), cells).clip(0, 255).astype(np.uint8)
            )
            return coarse.resize((side, side), Image.Resampling.BICUBIC)
        piece = np.asarray(self._piece(side), np.float32)
        textured = (piece - piece.mean()) * random.uniform(0.3, 1.4) + 0.7 * level + 35
        image = Image.fromarray(textured.clip(0, 255).astype(np.uint8))
        return image.filter(ImageFilter.GaussianBlur(2)) if kind > 0.95 else image

    def _piece(self, side: int) -> Image.Image:
        random = self._random
        picture = self._pictures[random.integers(len(self._pictures))]
        span = min(side * random.uniform(1, 4), min(picture.size) * random.uniform(0.7, 1))
        x, y = random.uniform(0, 1, 2) * (np.array(picture.size) - span)
        piece = picture.resize((side, side), Image.Resampling.BILINEAR, (x, y, x + span, y + span))
        return piece.rotate(90 * int(random.integers(4)))

    def _corner(self, side: int, part: int) -> tuple[int, int]:
        x, y = self._random.integers(-part // 3, side - 2 * part // 3, 2)
        return int(x), int(y)
