"""Solves across ranks, under MPICH or Open MPI on the loopback address."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import KITS

pytest.importorskip("mpi4py")
pytestmark = pytest.mark.skipif(not shutil.which("mpiexec"), reason="needs mpiexec")

MPICH = "-launcher fork -localhost 127.0.0.1 -hosts 127.0.0.1"
OPEN_MPI = "--oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
GROUPS = [(1, ["numpy"]), (2, ["numpy", "cpu"]), (3, ["numpy"]), (4, ["numpy"])]
if "cupy-gpu" in KITS:
    GROUPS += [(4, ["cuda", "cupy"]), (3, ["cupy", "numpy"])]


@pytest.mark.parametrize(("ranks", "kinds"), GROUPS)
def test_ranks_give_the_answer_of_one(ranks, kinds):
    is_mpich = "HYDRA" in subprocess.run(["mpiexec", "--version"], capture_output=True, text=True).stdout
    launcher = ["mpiexec", *(MPICH if is_mpich else OPEN_MPI).split(), "-n", str(ranks)]
    # Run as a module of mpi4py, a rank that raises stops the others.
    program = [sys.executable, "-m", "mpi4py", Path(__file__).with_name("on_ranks.py"), *kinds]
    settings = {**os.environ, "UCX_TLS": "self,sm", "MPIEXEC_TIMEOUT": "300"}
    done = subprocess.run([*launcher, *program], env=settings, capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("passed")) == (0, ranks), done.stdout + done.stderr
