"""A simulated harbour from above, with ships moored along a coast."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from wherenext.core.arrays import Floats, Ints, Pixels
from wherenext.core.grid import Grid
from wherenext.readers.pictures import cut


def harbour(seed: int, side: int = 480) -> tuple[Pixels, Floats]:
    """The picture, and each ship's box: left, top, right and bottom, in pixels."""
    rng = np.random.default_rng(seed)
    down, across = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    angle, bend, phase = rng.uniform(0, 2 * np.pi), rng.uniform(0.05, 0.2), rng.uniform(0, 2 * np.pi)
    along = np.cos(angle) * across + np.sin(angle) * down
    seaward = np.cos(angle) * down - np.sin(angle) * across + bend * np.sin(3 * along + phase) + rng.uniform(-0.3, 0.3)
    colours = np.array([(96, 118, 74), (170, 165, 150), (28, 66, 92)])[np.digitize(seaward, [-0.06, 0])]
    rough = gaussian_filter(rng.normal(0, 1, (side, side)), side / 120) * side / 5 * (0.15 + (seaward < 0))
    image = Image.fromarray((colours + rough[..., None]).clip(0, 255).astype(np.uint8))
    moorings = np.argwhere((seaward > 0.05) & (seaward < 0.35) & (np.maximum(abs(down), abs(across)) < 0.95))
    centres = moorings[rng.choice(len(moorings), 45)][:, ::-1]
    boxes = np.hstack([centres - np.array([side / 60, side / 160]), centres + np.array([side / 60, side / 160])])
    for box in boxes:
        ImageDraw.Draw(image).ellipse(box.tolist(), fill=(236, 236, 228))
    return np.asarray(image), boxes


def ships_in(grid: Grid, boxes: Floats, side: int) -> Ints:
    """How many ships have their centre in each cell, row by row."""
    columns, rows = ((boxes[:, :2] + boxes[:, 2:]) / 2 * grid[::-1] / side).astype(int).T
    return np.bincount(rows * grid.columns + columns, minlength=grid.cells)


def write_flight(folder: Path, grid: Grid) -> pd.DataFrame:
    """Write a survey's area, its overview and every cell's frame, and return what a visit to each cell would record."""
    picture, boxes = harbour(seed=0)
    (folder / "frames").mkdir(parents=True)
    west, south, east, north = 4.0, 54.0, 4.0122, 54.0072  # 800 m each way, in the open North Sea.
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    area = {"type": "Feature", "properties": {}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    (folder / "area.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [area]}))
    Image.fromarray(picture).reduce(4).save(folder / "overview.jpg")
    frames = [folder / "frames" / f"{cell}.jpg" for cell in grid.ids()]
    for frame, pixels in zip(frames, cut(picture, grid, len(picture) // grid.rows), strict=True):
        Image.fromarray(pixels).save(frame, quality=90)
    return pd.DataFrame({"site_id": grid.ids(), "result": ships_in(grid, boxes, len(picture)), "image": frames})


def write_scenes(folder: Path, counts: Mapping[str, int], side: int = 240) -> None:
    """Write other harbours as annotated scenes in DOTA's format, so many for each split."""
    splits = [split for split, count in counts.items() for _ in range(count)]
    for seed, split in enumerate(splits, 1):
        picture, boxes = harbour(seed, side)
        for part in ("images", "labelTxt"):
            (folder / split / part).mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(folder / split / "images" / f"harbour{seed:03}.jpg", quality=90)
        rows = [" ".join(f"{number:.1f}" for number in box[[0, 1, 2, 1, 2, 3, 0, 3]]) + " ship 0\n" for box in boxes]
        (folder / split / "labelTxt" / f"harbour{seed:03}.txt").write_text("".join(rows))
