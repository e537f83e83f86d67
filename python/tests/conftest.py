"""Each test that takes `kit` runs with every library and device that is here, on a GPU also on a side stream."""

import contextlib
import importlib.util
import os
from dataclasses import dataclass

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy as np
import pytest
import torch

jax.config.update("jax_enable_x64", True)

KITS = ["numpy", "torch", "jax"]
if torch.cuda.is_available():
    KITS += ["torch-gpu", "torch-gpu-side"]
    if importlib.util.find_spec("cupy"):
        import cupy

        KITS += ["cupy-gpu", "cupy-gpu-side"]
if jax.default_backend() == "gpu":
    KITS += ["jax-gpu"]


@dataclass
class Kit:
    library: str
    on_gpu: bool

    def array(self, values, dtype=None):
        values = np.array(values, dtype)
        if self.library == "torch":
            return torch.tensor(values, device="cuda" if self.on_gpu else "cpu")
        if self.library == "jax":
            return jax.device_put(values, jax.devices("gpu" if self.on_gpu else "cpu")[0])
        return cupy.asarray(values) if self.on_gpu else values

    def arrays(self, all_values):
        return [self.array(values) for values in all_values]

    def numpy(self, array):
        """It also checks the kind of the array, and its device."""
        assert type(array) is type(self.array([0.0]))
        assert array.device == self.array([0.0]).device
        if self.library == "torch":
            return array.detach().cpu().resolve_conj().numpy()
        return array.get() if self.library == "cupy" else np.asarray(array)


def kit_of(*libraries):
    @pytest.fixture(params=[name for name in KITS if name.split("-")[0] in libraries])
    def fixture(request):
        library, *options = request.param.split("-")
        stream = contextlib.nullcontext()
        if "side" in options:
            stream = (
                torch.cuda.stream(torch.cuda.Stream()) if library == "torch" else cupy.cuda.Stream(non_blocking=True)
            )
        with stream:
            yield Kit(library, "gpu" in options)

    return fixture


kit = kit_of("numpy", "torch", "jax", "cupy")
mutable = kit_of("numpy", "torch", "cupy")
differentiable = kit_of("torch", "jax")
torch_kit = kit_of("torch")
jax_kit = kit_of("jax")
