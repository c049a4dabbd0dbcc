"""The frozen, pretrained encoders of pictures and of text."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from wherenext.core.arrays import Pixels
from wherenext.core.errors import WherenextError
from wherenext.core.grid import Grid
from wherenext.readers.pictures import resized
from wherenext.strategies.survey.devices import has_bfloat16

PARTS = 4
"""A cell is described in this many parts each way, so that it shows which edge a road or a quay runs off."""
WINDOW = 5
"""An overview is read this many cells at a time, each way."""
SAFELY: dict[str, Any] = {"use_safetensors": True, "trust_remote_code": False, "attn_implementation": "sdpa"}
"""A checkpoint's own files could otherwise name a pickle, code of their own, or an attention kernel to download."""
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, which DINOv2 was trained with


@contextmanager
def loading(what: str, name: str | Path) -> Iterator[None]:
    """Load a checkpoint quietly, or say in one message why not. Nothing else ever takes its place."""
    from transformers.utils import logging as chatter

    chatter.disable_progress_bar()
    loggers = {logger: logger.level for logger in map(logging.getLogger, ("transformers", "diffusers"))}
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        yield
    except Exception as error:  # The hub, its HTTP client and the readers of weights share no narrower root.
        raise WherenextError(
            f"The {what} '{name}' cannot be loaded: {str(error).strip().partition(chr(10))[0][:200]} "
            "Give a folder that holds it in safetensors, or a name that Hugging Face serves."
        ) from error
    finally:
        for logger, level in loggers.items():
            logger.setLevel(level)


class PictureEncoder:
    """A vision transformer of the DINOv2 family. Only a name given as text is ever looked for on the hub."""

    def __init__(self, name: str | Path, device: torch.device) -> None:
        from transformers import AutoModel

        with loading("picture encoder", name):
            self.network = AutoModel.from_pretrained(name, **SAFELY, local_files_only=isinstance(name, Path))
            self.network.eval().requires_grad_(False)
            self.patch, self.width = int(self.network.config.patch_size), int(self.network.config.hidden_size)
        self.network.to(device, torch.bfloat16 if has_bfloat16(device) else torch.float32)

    def cells(self, pictures: Pixels, tokens: int) -> Tensor:
        """Features of cells, each read alone at `tokens` patches each way: cells by features by parts by parts."""
        return torch.cat(
            [
                F.adaptive_avg_pool2d(self._tokens(pictures[start : start + 32], tokens, tokens), min(PARTS, tokens))
                for start in range(0, len(pictures), 32)
            ]
        )

    def overview(self, picture: Pixels, grid: Grid, parts: int) -> Tensor:
        """Features of a picture of the whole grid, at one patch for each part of a cell."""
        side = parts * self.patch
        whole = resized(picture, grid.rows * side, grid.columns * side)
        features = torch.zeros(self.width, grid.rows * parts, grid.columns * parts)
        rows, columns = (min(length, WINDOW * PARTS) for length in features.shape[1:])
        for top in _starts(features.shape[1], rows):
            for left in _starts(features.shape[2], columns):
                window = whole[top * self.patch :, left * self.patch :][: rows * self.patch, : columns * self.patch]
                features[:, top : top + rows, left : left + columns] = self._tokens(window[None], rows, columns)[0]
        return features

    @torch.no_grad()
    def _tokens(self, pictures: Pixels, rows: int, columns: int) -> Tensor:
        scaled = np.stack([resized(picture, rows * self.patch, columns * self.patch) for picture in pictures])
        pixels = (torch.from_numpy(scaled) / 255 - torch.tensor(_MEAN)) / torch.tensor(_DEVIATION)
        hidden = self.network(pixels.permute(0, 3, 1, 2).to(self.network.device, self.network.dtype)).last_hidden_state
        return torch.as_tensor(hidden[:, -rows * columns :].float().cpu().mT.unflatten(2, (rows, columns)))

    def save(self, folder: Path) -> None:
        with loading("picture encoder", folder):
            self.network.save_pretrained(folder)


def _starts(length: int, window: int) -> list[int]:
    return sorted({min(start, length - window) for start in range(0, length, window)})


class TextEncoder:
    """CLIP's text tower with its projection, or any other text model with its tokens averaged."""

    def __init__(self, name: str | Path) -> None:
        from transformers import AutoConfig, AutoModel, AutoTokenizer, CLIPTextModelWithProjection

        where: dict[str, Any] = {"local_files_only": isinstance(name, Path), "trust_remote_code": False}
        with loading("text encoder", name):
            config = AutoConfig.from_pretrained(name, **where)
            self.is_clip = config.model_type in ("clip", "clip_text_model")
            if config.model_type == "clip":
                config.text_config.projection_dim, config = config.projection_dim, config.text_config
            kind: Any = CLIPTextModelWithProjection if self.is_clip else AutoModel
            self.network, report = kind.from_pretrained(name, config=config, output_loading_info=True, **where | SAFELY)
            if lacking := [weight for weight in report["missing_keys"] if not weight.startswith("pooler")]:
                raise ValueError(f"it lacks the weights {lacking[0]}.")
            self.tokenizer = AutoTokenizer.from_pretrained(name, **where)

    @torch.no_grad()
    def __call__(self, categories: Sequence[str]) -> Tensor:
        """A vector of length 1 for each category."""
        vectors = []
        for category in categories:
            output = self.network.eval()(
                **self.tokenizer(category.replace("-", " "), return_tensors="pt", truncation=True, max_length=64)
            )
            vectors.append(output.text_embeds[0] if self.is_clip else output.last_hidden_state[0].mean(0))
        return F.normalize(torch.stack(vectors).float(), dim=1)

    def save(self, folder: Path) -> None:
        with loading("text encoder", folder):
            self.network.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)
