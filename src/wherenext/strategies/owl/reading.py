"""What the policy says of sites, without changing it: predictions, reasons and saliency."""

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import Tensor

from wherenext.core.arrays import Floats
from wherenext.core.sites import Sites
from wherenext.strategies.owl.learner import Learner
from wherenext.strategies.owl.networks import GROUPS, Policy, undo_focal
from wherenext.strategies.owl.regions import Regions
from wherenext.strategies.owl.sampling import View
from wherenext.strategies.owl.settings import Settings
from wherenext.strategies.owl.space import LIKENESS, LOCATION
from wherenext.strategies.owl.tensors import generator

_DRAWS = 4


def at_site(logits: Tensor) -> Tensor:
    """(..., cells, heads) to the mean over the heads and over the cells that touch the patch's centre."""
    side = round(logits.shape[-2] ** 0.5)
    middle = slice((side - 1) // 2, side // 2 + 1)
    return torch.unflatten(logits, -2, (side, side))[..., middle, middle, :].mean((-3, -2, -1))


@torch.no_grad()
def look(policy: Policy, regions: Regions, sites: Sites, settings: Settings, seed: int) -> View:
    """Average over a few draws of relevance. All sites get the same draws, in opposite pairs."""
    count = sum(policy.counts.values())
    half = torch.randn(1, _DRAWS // 2, count, generator=generator(seed, 0, 2)).to(settings.device)
    parts = [View(np.zeros((0, policy.cells)), *np.zeros((3, 0)), *np.zeros((2, 0, count)))]
    for batch in regions.batches(sites):
        made = policy(batch, torch.cat([half, -half], dim=1))
        odds = undo_focal(at_site(made.logits), settings)
        # A graded label's log-odds is log(result / threshold). With a logistic error of scale 1/2 around that, the
        # log-odds of a find is twice as large.
        chance = (odds * (1 + policy.level[2])).sigmoid()
        sigma = torch.zeros_like(made.mean) if made.log_sigma is None else made.log_sigma.exp()
        columns = (
            made.logits.sigmoid().mean((1, 3)),
            odds.sigmoid().mean(1),
            chance.mean(1),
            chance.std(1, correction=0),
            made.mean,
            sigma,
        )
        parts.append(View(*(column.double().cpu().numpy() for column in columns)))
    return View.join(parts)


def rough_labels(regions: Regions, known: Sites, labels: Floats, sites: Sites, settings: Settings) -> Floats:
    """Kernel ridge regression on the buffers' samples. It reads no patch, so it can thin a pool of millions."""
    space = regions.space
    (theirs, their_place), (ours, our_place) = (
        space.describe(some, regions.concepts, regions.masked) for some in (known, sites)
    )
    lean = 0.7 * settings.expectation_weight
    if not len(known):
        return 0.5 + lean * space.expected(ours)

    def kernel(columns: Floats, place: Floats) -> Floats:
        apart = cdist(np.nan_to_num(columns), np.nan_to_num(theirs), "sqeuclidean") / max(1, len(space.columns))
        return np.asarray(2 * np.exp(-apart) + 1 / (1 + cdist(place, their_place) / 0.05))

    residual = labels - lean * space.expected(theirs)
    weights = np.linalg.solve(kernel(theirs, their_place) + np.eye(len(known)), residual - residual.mean())
    return np.asarray(kernel(ours, our_place) @ weights + residual.mean() + lean * space.expected(ours))


def reasons(learner: Learner, regions: Regions, sites: Sites, view: View, trained: bool) -> list[str]:
    """Name the concepts that raise each site's prediction most, by gradient times concept."""
    if not (learner.steps or trained):
        return ["no results yet to learn from: a first look"] * len(sites)
    space = regions.space
    names = [name for group in space.names.values() for name in group]
    scaled = space.describe(sites, regions.concepts, regions.masked)[0]
    plain = {LOCATION: "near earlier high results", LIKENESS: "like sites with high results"}
    lines: list[str] = []
    for batch in regions.batches(sites):
        groups = [batch[group].requires_grad_() for group in GROUPS if group in batch]
        slopes = torch.autograd.grad(at_site(learner.policy(batch).logits).sum(), groups)
        raised = torch.cat([(slope * c).sum((2, 3)) for slope, c in zip(slopes, groups, strict=True)], dim=1)
        for effect in raised.detach().cpu().numpy():
            row, words = len(lines), []
            for at in (int(at) for at in np.argsort(-effect)[:3] if effect[at] > 0):
                if at >= len(space.columns):
                    words.append(plain.get(names[at], "the layers around it" if space.backbone else names[at]))
                elif space.columns[at].member_of is None:
                    words.append(f"{'high' if scaled[row, at] > 0 else 'low'} {names[at]}")
                else:
                    words.append(names[at].replace(" = ", " is " if scaled[row, at] > 0 else " is not ", 1))
            lead = "likely" if view.chance[row] >= 0.5 else "worth testing"
            lines.append(f"{lead}: {'; '.join(words)}" if words else "among the best of the sites left")
    return lines


def saliency(policy: Policy, regions: Regions, site: Sites) -> Floats:
    """The length of the gradient of the site's prediction with respect to each pixel of its patch."""
    picture = regions.picture(site.lon[0], site.lat[0])[0].requires_grad_()
    region = regions.encode(site) | {"patches": regions.orthogonal(regions.space.encode_pictures(picture))}
    (slope,) = torch.autograd.grad(at_site(policy(region).logits).sum(), picture)
    return np.asarray(slope[0].nan_to_num().square().sum((0, 1)).sqrt().cpu().numpy())
