"""What this process has found, and what it keeps."""

from dataclasses import dataclass

from . import _native
from ._call import repeats
from ._lender import prepare
from ._nvrtc import load_nvrtc


@dataclass(frozen=True)
class Info:
    """What `info` found. It prints as a table."""

    version: str
    threads: int
    """Those that solve on the CPU. Set `RAYON_NUM_THREADS` before the first solve to change it."""
    driver: str
    """The CUDA driver's version, or why there is none and how to get it."""
    nvrtc: str
    """Likewise for the compiler that a GPU needs."""
    gpus: tuple[str, ...]
    cached_plans: int
    cached_bytes: int
    """The scratch that those plans hold."""

    def __str__(self) -> str:
        shown = vars(self) | {"gpus": ", ".join(self.gpus) or "none"}
        return "\n".join(f"{name.replace('_', ' '):<14}{value}" for name, value in shown.items())


def info() -> Info:
    """Says which devices and NVIDIA libraries were found, or how to get them."""
    load_nvrtc()
    (driver, nvrtc), (plans, size) = _native.libraries(), _native.cached_plans()
    return Info(_native.VERSION, _native.threads(), driver, nvrtc, tuple(_native.gpu_names()), plans, size)


def clear_cache() -> None:
    """Drops the plans that are kept, and frees their scratch. Compiled kernels stay."""
    repeats.clear()
    prepare.cache_clear()
    _native.clear_plans()
