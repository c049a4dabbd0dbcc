import shutil

import numpy as np
import pytest
from PIL import Image

from tests.surveys import GRID, TRAINED, model, scenes
from wherenext import race_scenes


@pytest.mark.parametrize("strategy", [*TRAINED, None])
def test_the_pixels_and_labels_of_unseen_cells_change_no_pick(tmp_path_factory, tmp_path, strategy):
    def picks(folder):
        how = {"strategies": [strategy or "auto"], "model": strategy and model(tmp_path_factory, strategy)}
        return race_scenes(folder, budget=4, grid=GRID, target="ship", **how).trials.iloc[0][["scene", "site_id"]]

    data = shutil.copytree(scenes(tmp_path_factory) / "test", tmp_path / "test")
    scene, seen = picks(data)
    path = next(data.rglob(scene))
    pixels, labels = np.array(Image.open(path)), next(data.rglob(f"{path.stem}.txt"))
    for cell in set(GRID.ids()) - set(seen):
        y, x = 32 * int(cell[1]), 32 * int(cell[3])
        pixels[y : y + 32, x : x + 32] = np.random.default_rng(0).integers(0, 255, (32, 32, 3))
        labels.write_text(
            f"{labels.read_text()}{x + 9} {y + 9} {x + 19} {y + 9} {x + 19} {y + 19} {x + 9} {y + 19} ship 0\n"
        )
    Image.fromarray(pixels).save(path, "PNG")
    assert picks(data).tolist() == [scene, seen]


def test_a_cell_holds_an_object_when_its_centre_lies_there(tmp_path_factory):
    trials = race_scenes(scenes(tmp_path_factory), budget=9, grid=GRID, target="buoy", strategies=["auto"]).picks()
    assert set(trials["site_id"][trials["find"].astype(bool)]) == {"r0c0"}
