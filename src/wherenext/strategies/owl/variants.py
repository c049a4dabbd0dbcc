"""OWL-GPS and its six baselines, which follow appendix R where Table 1 disagrees with it."""

import logging
from collections.abc import Mapping
from typing import Any, ClassVar

from wherenext.core.errors import WherenextError
from wherenext.strategies.owl.strategy import OwlStrategy
from wherenext.strategies.protocol import Task

Preset = Mapping[str, Any]
_PLAIN_VIT: Preset = {"network": "vit", "orthogonalise": False, "update": "supervised", "batch": "random"}


class Owl(OwlStrategy):
    """The paper's method."""


class OwlGreedy(OwlStrategy):
    """GA: a plain ViT that learns from history or in training only, and queries where it is most confident."""

    preset: ClassVar[Preset] = {**_PLAIN_VIT, "update": "frozen", "sampling": "confidence"}


class OwlAl(OwlStrategy):
    """AL: a plain ViT that always queries where it is least sure."""

    preset: ClassVar[Preset] = {**_PLAIN_VIT, "sampling": "explore"}


class OwlUcb(OwlStrategy):
    """UCB: the same update, and queries by an upper confidence bound."""

    preset: ClassVar[Preset] = {"sampling": "ucb"}


class OwlOml(OwlStrategy):
    """OML: the meta-update on the whole of the buffers."""

    preset: ClassVar[Preset] = {"batch": "whole"}


class OwlAml(OwlStrategy):
    """AML: the meta-update on random batches, with no online step."""

    preset: ClassVar[Preset] = {"batch": "random", "online_step": False}


class Prithvi(OwlStrategy):
    """A pretrained ViT, fine-tuned after each result, that queries where it is most confident."""

    preset: ClassVar[Preset] = {**_PLAIN_VIT, "sampling": "confidence"}

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        if self.settings.backbone:
            return
        if task.patches is not None and self.settings.patches:
            raise WherenextError(
                "The strategy 'prithvi' needs a pretrained ViT: a folder or a name on the Hugging Face Hub, such as "
                "--option backbone=ibm-nasa-geospatial/Prithvi-EO-2.0-300M or backbone=facebook/dinov2-small."
            )
        logging.getLogger("wherenext").info(
            "Without layers there are no pictures for a foundation model: 'prithvi' pretrains a ViT on the columns."
        )
