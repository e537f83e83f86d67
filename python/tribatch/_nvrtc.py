"""Finding the NVRTC that pip or conda installed, in an environment that need not be activated."""

import contextlib
import functools


@functools.cache
def load_nvrtc() -> None:
    """The library then finds it loaded. If there is none, it looks further itself, and says what to install."""
    from cuda import pathfinder

    with contextlib.suppress(pathfinder.DynamicLibNotFoundError):
        pathfinder.load_nvidia_dynamic_lib("nvrtc")
