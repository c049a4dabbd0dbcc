"""One stage of training: seeded step by step, resumable, and ending on its best weights on validation."""

import json
import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from wherenext.core.errors import WherenextError
from wherenext.core.progress import track
from wherenext.strategies.owl.tensors import Tensors, pack, under, unpack, within
from wherenext.training.survey.folder import write_whole

SAVE_EVERY_S = 30.0
Descend = Callable[[Tensor], None]
Step = Callable[[Descend], None]
"""Works out one or more losses, and hands each to `Descend`. Its random numbers come from torch's own generator."""


@dataclass
class Workshop:
    """Where a training run keeps what it would be a pity to lose."""

    folder: Path
    cache: Path
    seed: int
    device: torch.device
    record: dict[str, Any] = field(default_factory=dict)
    """For each stage, its validation scores by step, and the step that was kept."""

    def reseed(self, name: str, step: int = 0) -> None:
        torch.manual_seed(int(np.random.SeedSequence([self.seed, step, *name.encode()]).generate_state(1)[0]))

    def cached(self, digest: str, make: Callable[[], Tensors]) -> Tensors:
        path = self.cache / f"{digest}.safetensors"
        if not path.exists():
            write_whole(path, safetensors.torch.save({name: each.contiguous() for name, each in make().items()}))
        return safetensors.torch.load(path.read_bytes())

    def fit(
        self, name: str, network: nn.Module, steps: int, rate: float, step: Step, score: Callable[[], float],
        checks: int = 3, decay: float = 0.0,
    ) -> None:  # fmt: skip
        """Run Adam with a cosine schedule. `score` is higher for better weights; the starting ones compete too."""
        optimiser = torch.optim.AdamW(network.parameters(), rate, (0.9, 0.99), weight_decay=decay, fused=True)
        path = self.folder / f"{name.replace(' ', '-')}.safetensors"
        facts: dict[str, Any] = {"done": 0, "scores": {}, "kept": 0, "cpu_s": 0.0}
        best: Tensors = {}
        if path.exists():
            facts, tensors = unpack(path.read_bytes())
            network.load_state_dict(under("now", tensors))
            best = under("best", tensors)
            moments = {at: under(f"adam.{at}", tensors) for at in range(len(optimiser.param_groups[0]["params"]))}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": {at: m for at, m in moments.items() if m}})

        def descend(loss: Tensor) -> None:
            if not loss.isfinite():
                raise WherenextError(f"Training the {name} has diverged. Start again with a lower learning rate.")
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()

        def check() -> None:
            self.reseed("validation")
            network.eval()
            with torch.no_grad():
                facts["scores"][str(facts["done"])] = latest = score()
            if latest >= max(facts["scores"].values()):
                facts["kept"] = facts["done"]
                best.update({key: each.detach().clone() for key, each in network.state_dict().items()})

        started, saved = time.process_time() - facts["cpu_s"], time.monotonic()
        if not best:
            check()
        for number in track(range(facts["done"], steps), f"Training the {name}", steps - facts["done"]):
            warmth = min(1, 20 * (number + 1) / steps)
            optimiser.param_groups[0]["lr"] = rate * warmth * (1 + math.cos(math.pi * number / steps)) / 2
            self.reseed(name, number)
            network.train()
            step(descend)
            facts["done"] = number + 1
            if (number + 1) * checks // steps > number * checks // steps:
                check()
            if number + 1 == steps or time.monotonic() - saved > SAVE_EVERY_S:
                tensors = within("now", network.state_dict()) | within("best", best)
                for at, moment in optimiser.state_dict()["state"].items():
                    tensors |= within(f"adam.{at}", moment)
                facts["cpu_s"], saved = time.process_time() - started, time.monotonic()
                write_whole(path, pack(facts, tensors))
        network.load_state_dict(best)
        network.eval()
        self.record[name] = json.loads(json.dumps(facts))
        scores = ", ".join(f"{each:.4g}" for each in facts["scores"].values())
        logging.getLogger("wherenext").info(f"The {name}: kept step {facts['kept']:,}. On validation: {scores}.")
