"""Batched tridiagonal solves for NumPy, PyTorch, JAX and CuPy, on the CPU and on NVIDIA GPUs.

Every answer is checked, and solved again with pivoting if it fails. It comes back as the caller's kind of array, on the
caller's device and current stream. PyTorch and JAX get gradients.

>>> import tribatch
>>> tribatch.solve([1, 2], [4, 5, 6], [3, 1], [10, 14, 22]).round(12)
array([1., 2., 3.])
"""

import os

from . import _native, mpi
from ._convert import convert
from ._factor import Factored, factor
from ._form import Accuracy, Boundary, Status
from ._info import Info, clear_cache, info
from ._solve import diffuse, solve, solve_banded, solve_blocks, solve_pentadiagonal, step
from ._tune import tune

__version__: str = _native.VERSION
__all__ = [
    "Accuracy",
    "Boundary",
    "Factored",
    "Info",
    "Status",
    "clear_cache",
    "convert",
    "diffuse",
    "factor",
    "info",
    "mpi",
    "solve",
    "solve_banded",
    "solve_blocks",
    "solve_pentadiagonal",
    "step",
    "tune",
]

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.after_fork)
