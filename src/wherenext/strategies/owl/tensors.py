"""Repeatable torch work, and its storage as safetensors and JSON."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

Tensors: TypeAlias = dict[str, Tensor]


def generator(*seeds: int) -> torch.Generator:
    """Random numbers are always drawn on the CPU, so that they are the same for every device."""
    return torch.Generator().manual_seed(int(np.random.SeedSequence(seeds).generate_state(1)[0]))


def initialise(network: nn.Module, rng: torch.Generator) -> None:
    """Draw the weights of every linear map and convolution from `rng` in place of torch's shared state."""
    for part in network.modules():
        if isinstance(part, nn.Linear | nn.Conv2d):
            nn.init.kaiming_normal_(part.weight, nonlinearity="linear", generator=rng)
            if part.bias is not None:
                nn.init.zeros_(part.bias)


@contextmanager
def repeatable() -> Iterator[None]:
    """Sums round differently on each number of threads, and training would grow that into different picks."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False):
            yield
    finally:
        torch.set_num_threads(threads)


def within(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    """The inverse of `within`."""
    return {name[len(prefix) + 1 :]: tensor for name, tensor in tensors.items() if name.startswith(f"{prefix}.")}


def to_bytes(tensors: Mapping[str, Tensor]) -> bytes:
    return safetensors.torch.save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()})


def pack(facts: Any, tensors: Mapping[str, Tensor]) -> bytes:
    """One safetensors blob that also holds `facts` as JSON."""
    text = torch.frombuffer(bytearray(json.dumps(facts).encode()), dtype=torch.uint8)
    return to_bytes({**tensors, "facts": text})


def unpack(blob: bytes) -> tuple[Any, Tensors]:
    tensors = safetensors.torch.load(blob)
    return json.loads(tensors.pop("facts").numpy().tobytes()), tensors
