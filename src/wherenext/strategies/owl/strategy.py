"""OWL-GPS as a strategy: Algorithm 3, or with the option `training` Algorithm 2."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from wherenext.core.arrays import Floats, Ints
from wherenext.core.errors import WherenextError
from wherenext.core.progress import track
from wherenext.core.results import Results
from wherenext.core.sites import Sites
from wherenext.strategies.owl import labels, sampling
from wherenext.strategies.owl.backbone import check_at_hand
from wherenext.strategies.owl.learner import Learner
from wherenext.strategies.owl.models import Model, damaged
from wherenext.strategies.owl.networks import Policy
from wherenext.strategies.owl.reading import look, reasons, rough_labels, saliency
from wherenext.strategies.owl.regions import Regions, regions_for
from wherenext.strategies.owl.sampling import View
from wherenext.strategies.owl.settings import ENCODING, FIXED_BY_MODEL, KEPT_FROM_MODEL, settle
from wherenext.strategies.owl.space import dated_channels
from wherenext.strategies.owl.tensors import Tensors, generator, pack, repeatable, under, unpack, within
from wherenext.strategies.protocol import Round, Scores, Strategy, Task

_PATCHES_SCORED = 1500


class OwlStrategy(Strategy):
    """The one learner. A variant sets only `preset`."""

    preset: ClassVar[Mapping[str, Any]] = {}
    shortlist_size = 500

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.settings = settle(self.preset, task.options, {})
        if task.model and self.settings.encoder:
            raise WherenextError("A model brings its own concept encoder. Give a model or encoder=, not both.")
        source = task.model or self.settings.encoder
        self.model = Model.load(Path(source)) if source else None
        if self.model:
            names = (*FIXED_BY_MODEL, *KEPT_FROM_MODEL) if task.model else ENCODING
            self.settings = settle(self.preset, task.options, {name: self.model.settings[name] for name in names})
            if self.settings.backbone and "backbone" not in task.options:
                check_at_hand(self.settings.backbone)
        device = torch.device(self.settings.device)
        if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
            raise WherenextError(f"PyTorch finds no device '{device}'. Install a CUDA build of it, or use device=cpu.")
        if self.settings.backbone and (task.patches is None or not self.settings.patches):
            raise WherenextError("A backbone looks at patches of layers, and there are none. Add a layer.")
        self.dense_truth: Callable[[float, float, int, float], Floats] | None = None
        """For training: a picture of 1, 0 and NaN around a place. It is asked only about queried regions."""
        self._saved = (self.model.space, self.model.encoder) if self.model else None
        self._learned = self._history = 0
        if task.patches is not None and self.settings.patches:
            self.scored_in_full = _PATCHES_SCORED
        # What is wrong must show now, before a campaign stores these settings.
        if source:
            try:
                _ = self.learner if task.model else self.regions
            except (KeyError, TypeError, ValueError, RuntimeError) as error:
                if isinstance(error, torch.OutOfMemoryError):
                    raise
                raise damaged(Path(source)) from error
        elif self.settings.water or self.settings.frames > 1:
            layers = dated_channels(task.patches, self.settings.frames) if task.patches else ()
            labels.water_classes(layers, self.settings.water)

    def notices(self) -> list[str]:
        if self.model is None or not self.task.model:
            return []
        return [
            f"The model was trained to find {self.model.about.get('target')}. It is of no use for an unlike target, "
            "and a replay on the sites that it was trained on would flatter it."
        ]

    @cached_property
    def regions(self) -> Regions:
        return regions_for(self.task, self.settings, self._saved)

    @cached_property
    def learner(self) -> Learner:
        task, regions = self.task, self.regions
        policy = Policy(regions.example, self.settings, regions.space.tuned_blocks(), generator(task.seed))
        policy.to(self.settings.device)
        if self.model and task.model:
            policy.load_state_dict(self.model.policy)
        else:
            with repeatable():
                policy.measure(regions.encode(task.sample[np.random.default_rng(0).permutation(len(task.sample))[:32]]))
        return Learner(policy, self.settings, task.seed)

    def learn(self, results: Results) -> None:
        self.results = results
        history = int(np.argmax(np.append(results.paid, True)))
        if self._learned and history != self._history:
            del self.learner
            self._learned = 0
        # History often comes sorted by place or by value, and the buffers would keep only its tail.
        order = np.r_[np.random.default_rng(self.task.seed).permutation(history), history : len(results)].astype(int)
        spent = np.cumsum(np.where(results.paid, results.sites.cost, 0))
        ignored = results.inconclusive | (
            results.paid & (self.settings.update == "frozen" and not self.settings.training)
        )
        rows = order[self._learned :][~ignored[order[self._learned :]]]
        learner, truths = self.learner, labels.point_labels(results, self.settings.graded)
        with repeatable():
            for row in track(rows, "Learning from results", len(rows)) if len(rows) > 50 else rows:
                label = self._label(results.sites[row : row + 1], truths[row])
                learner.policy.follow(float(label[:, 0].sum()), bool(0 < truths[row] < 1 and not self.dense_truth))
                learner.take_in(int(row), label, self._encoded, spent[row] / max(self.task.budget, 1e-12))
            held = [sample.row for sample in learner.buffers.held]
            means = [learner.means(self._encoded(np.array(held)))] if held else []
        none = np.zeros((0, sum(learner.policy.counts.values())))
        self._queried = np.vstack([none, *(mean.numpy() for mean in learner.departed), *means])
        self._learned, self._history, self._spent = len(results), history, float(spent.max(initial=0))

    def _encoded(self, rows: Ints) -> Tensors:
        return self.regions.encode(self.results.sites[rows])

    def _label(self, site: Sites, truth: float) -> Tensor:
        settings, region = self.settings, self.regions.encode(site)
        if "footprint" not in region:
            return torch.from_numpy(labels.spread_label(truth, np.ones(1)))
        if self.dense_truth is None:
            return torch.from_numpy(labels.spread_label(truth, region["footprint"][0].cpu().numpy()))
        picture = self.dense_truth(site.lon[0], site.lat[0], settings.patch_size, settings.resolution_m)
        return torch.from_numpy(labels.dense_label(picture, settings.grid))

    def view(self, sites: Sites) -> View:
        return look(self.learner.policy, self.regions, sites, self.settings, self.task.seed)

    def _priority(self, sites: Sites, view: View, queried: Floats, spent: float) -> Floats:
        score = sampling.priority(view, queried, self.task.budget, spent, self.settings)
        return np.asarray(score - np.log(np.maximum(sites.cost, 1e-12)))  # eq. 1: worth for each unit of cost

    @property
    def _at_random(self) -> bool:
        """Standard supervised training does not choose its labels."""
        return self.settings.training and self.settings.sampling == "confidence"

    def score(self, sites: Sites) -> Scores:
        if self._at_random:
            return Scores(self.task.lottery(sites.index))
        view = self.view(sites)
        return Scores(self._priority(sites, view, self._queried, self._spent), view.chance, view.chance_sd)

    def screen(self, sites: Sites) -> Floats:
        if self.settings.training:
            return self.task.lottery(sites.index)  # training should see misses as well as finds
        rows = np.array(sorted(self.learner.labels), int)
        known = np.array([float(self.learner.labels[row][:, 0].sum()) for row in rows])
        rough = rough_labels(self.regions, self.results.sites[rows], known, sites, self.settings)
        return np.asarray(np.log(np.maximum(rough, 1e-3) / np.maximum(sites.cost, 1e-12)))

    def select(self, round_: Round) -> None:
        """One query at a time, counting the pending sites and the picks so far as queried in w and in κ."""
        if self._at_random or (round_.size == 1 and not len(round_.pending)):
            return super().select(round_)  # the scores already say it
        view = self.view(round_.shortlist)
        queried = np.vstack([self._queried, self.view(round_.pending).mean])
        spent = self._spent + float(round_.pending.cost.sum())
        while round_.wants_more():
            row = round_.take_best(self._priority(round_.shortlist, view, queried, spent))
            queried, spent = np.vstack([queried, view.mean[row]]), spent + float(round_.shortlist.cost[row])
        return None

    def reasons(self, sites: Sites) -> list[str]:
        return reasons(self.learner, self.regions, sites, self.view(sites), self.model is not None)

    def relevance(self, sites: Sites) -> tuple[list[str], Floats, Floats] | None:
        if self.learner.policy.relevance is None:
            return None
        view = self.view(sites)
        return [name for names in self.regions.space.names.values() for name in names], view.mean, view.sigma

    def saliency(self, site: Sites) -> Floats | None:
        return saliency(self.learner.policy, self.regions, site) if self.regions.space.layers else None

    def checkpoint(self) -> bytes:
        if self.task.site_count <= _PATCHES_SCORED:
            self.regions.prefetch(self.task.sample)
        facts, tensors = self.learner.state()
        space = self.regions.space
        facts |= {"space": space.facts, "learned": self._learned, "history": self._history}
        return pack(facts, tensors | within("encoder", space.weights()) | within("regions", self.regions.stored()))

    def restore(self, checkpoint: bytes) -> None:
        facts, tensors = unpack(checkpoint)
        self._saved = facts["space"], under("encoder", tensors)
        self.regions.take_back(under("regions", tensors))
        self.learner.resume(facts, tensors)
        self._learned, self._history = facts["learned"], facts["history"]

    def save(self, folder: Path, about: dict[str, Any]) -> None:
        """Write the weights as a model. The buffers stay behind, as Algorithm 3 starts with empty ones."""
        space, settings = self.regions.space, self.settings.model_dump(mode="json", exclude={"encoder"})
        Model(about, settings, space.facts, space.weights(), self.learner.policy.state_dict()).save(folder)
