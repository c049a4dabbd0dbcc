"""How well DiffVAS imagines the unseen cells of test scenes, with its adapter and without, as cells are revealed.

python benchmarks/reconstructions.py SCENES MODEL
"""

import argparse
from pathlib import Path

import torch

from wherenext.readers.scenes import read_scenes
from wherenext.replay.scenes import estimate
from wherenext.strategies.survey.cgm import Cgm, condition_of
from wherenext.strategies.survey.models import Model
from wherenext.training.survey.rewards import cell_of, ssim
from wherenext.training.survey.worlds import world_of

JUDGED = 5
"""The same cells are judged at every stage, and are never revealed."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("model", type=Path)
    given = parser.parse_args()
    model, (scenes, _) = Model.read(given.model), read_scenes(given.scenes, "test")
    planner, grid = model.searcher(), model.grid
    truth = world_of(planner, scenes, grid, model.categories, False).sight
    torch.manual_seed(0)
    order = torch.rand(len(truth), grid.cells).argsort(1)
    noise = torch.randn_like(planner.cgm.backbone.encode(truth))
    stages = [(Cgm(planner.cgm.backbone), 0), *((planner.cgm, count) for count in (0, 1, 3, 5, 10, 20))]
    print("| Cells revealed | Squared error | SSIM |\n|---|---|---|")
    for cgm, count in stages:
        seen = (order.argsort(1) < min(count, grid.cells - JUDGED)).view(-1, *grid)
        imagined = cgm.backbone.decode(cgm.imagine(condition_of(truth, seen), noise, planner.settings.sampling_steps))
        pairs = [(cell_of(truth, cells, grid), cell_of(imagined, cells, grid)) for cells in order.T[-JUDGED:]]
        measures = [((a - b) / 2).square().mean((1, 2, 3)) for a, b in pairs], [ssim(*pair) for pair in pairs]
        shown = [estimate("m", torch.stack(each).mean(0).double().numpy(), range(len(truth))) for each in measures]
        cells = " | ".join(f"{each['m']:.4f} ± {each['m_high'] - each['m']:.4f}" for each in shown)
        print(f"| {'any, no adapter' if cgm.adapter is None else count} | {cells} |")


if __name__ == "__main__":
    main()
