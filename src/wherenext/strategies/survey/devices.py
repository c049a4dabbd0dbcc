"""Where torch works, and in what precision."""

from contextlib import AbstractContextManager

import torch

from wherenext.core.errors import WherenextError


def find_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError, NotImplementedError):
        raise WherenextError(f"torch cannot use the device '{name}' here. Give --device cpu.") from None


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16 itself, which is then some three times faster."""
    if device.type == "cpu":
        return bool(torch.cpu._is_avx512_bf16_supported())
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def quickly(device: torch.device) -> AbstractContextManager[object]:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))
