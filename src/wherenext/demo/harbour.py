"""A simulated harbour from above, with ships moored along a coast."""

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from wherenext.core.arrays import Floats, Pixels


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
