"""Problems of every form, and their answers by dense matrices."""

from dataclasses import dataclass, field

import numpy as np
import tribatch

OFFSETS = {"lower2": -2, "lower": -1, "diag": 0, "upper": 1, "upper2": 2}
# With the answer (1, 2, 3).
T = [0.0, 1.0, 2.0], [4.0, 5.0, 6.0], [3.0, 1.0, 0.0], [10.0, 14.0, 22.0]
SYSTEMS, N, M = 2, 5, 2


def entries(shape, seed, is_complex=False):
    random = np.random.default_rng(seed)
    return random.uniform(0.5, 1.5, shape) + (1j * random.uniform(-0.5, 0.5, shape) if is_complex else 0)


@dataclass
class Case:
    """Systems along the last axis of (SYSTEMS, N), or of blocks."""

    function: object
    shapes: dict
    options: dict = field(default_factory=dict)
    complex_names: tuple = ()

    def arrays(self):
        arrays = {
            name: entries(shape, seed, name in self.complex_names)
            for seed, (name, shape) in enumerate(self.shapes.items())
        }
        if "diag" in arrays:
            arrays["diag"] = arrays["diag"] + 9 * (np.eye(M) if self.function is tribatch.solve_blocks else 1)
        return {name: np.asarray(array) for name, array in arrays.items()}

    def call(self, arrays):
        return self.function(**arrays, **self.options)

    def answer(self, arrays):
        given = self.options | arrays
        m = M if self.function is tribatch.solve_blocks else 1
        rhs = np.broadcast_to(given.get("rhs", given.get("u")), (SYSTEMS, N, M)[: 2 + (m > 1)])
        x = rhs.astype(np.result_type(*arrays.values(), given.get("alpha", 0)))
        for system in range(SYSTEMS):
            start, stop = (
                np.broadcast_to(given.get(name, end), SYSTEMS)[system] for name, end in (("start", 0), ("stop", N))
            )
            rows = slice(start, stop)
            own = x[system, rows].reshape(-1)
            matrix = self.matrix(given, system, start, stop, m)
            if "u" in given:
                mass, source = (
                    np.broadcast_to(given.get(name, usual), x.shape)[system, rows]
                    for name, usual in (("mass", 1), ("source", 0))
                )
                own = (np.diag(mass) + given.get("beta", 0) * matrix) @ own + source
                matrix = np.diag(mass) + given["alpha"] * matrix
            x[system, rows] = np.linalg.solve(matrix, own).reshape(x[system, rows].shape)
        return x

    def matrix(self, given, system, start, stop, m):
        matrix, periodic = np.zeros((N, m, N, m), complex), given.get("periodic", False)
        for name in OFFSETS.keys() & given.keys():
            offset, array = OFFSETS[name], np.asarray(given[name])
            array = array if m > 1 else array[..., None, None]
            is_short = array.ndim > 2 and 1 < array.shape[-3] < N
            array = np.broadcast_to(array, (SYSTEMS, N - abs(offset) * is_short, m, m))
            for row in range(start, stop):
                if periodic or start <= row + offset < stop:
                    matrix[row, :, (row + offset) % N] += array[system, row + min(offset, 0) * is_short]
        if "conductances" in given:
            faces, ends = given["conductances"], np.broadcast_to(given.get("boundaries", "fixed"), 2)
            faces = np.pad(faces, [(0, 0), (1, 1)]) if faces.shape[-1:] == (N - 1,) else faces
            faces = np.broadcast_to(faces, (SYSTEMS, N + 1 - periodic))[system]
            for row in range(start, stop):
                for face, other, end in ((row, row - 1, ends[0]), (row + 1, row + 1, ends[1])):
                    if periodic or start <= other < stop:
                        matrix[row, 0, other % N, 0] += faces[face % len(faces)]
                    if periodic or start <= other < stop or end == "fixed":
                        matrix[row, 0, row, 0] -= faces[face % len(faces)]
        matrix = matrix[start:stop, :, start:stop].reshape(2 * [(stop - start) * m])
        return matrix if matrix.imag.any() else matrix.real


FULL, SHORT = (SYSTEMS, N), (SYSTEMS, N - 1)
THREE = {"lower": FULL, "diag": FULL, "upper": FULL}
FIVE = {"lower2": FULL, **THREE, "upper2": FULL}
BLOCKS = {"lower": (*FULL, M, M), "diag": (N, M, M), "upper": (M, M), "rhs": (*FULL, M)}
RANGES = {"start": [1, 0], "stop": [5, 3]}
HALF_STEP = {"alpha": -0.04, "beta": 0.03}
SCALARS = {"alpha": (), "beta": ()}

CASES = {
    "plain": Case(tribatch.solve, {**THREE, "rhs": FULL}),
    "broadcast": Case(tribatch.solve, {"lower": (), "diag": (SYSTEMS, 1), "upper": (N,), "rhs": (N,)}),
    "short": Case(tribatch.solve, {"lower": SHORT, "diag": FULL, "upper": (N,), "rhs": FULL}),
    "periodic": Case(tribatch.solve, {**THREE, "rhs": FULL}, {"periodic": True}),
    "complex": Case(tribatch.solve, {**THREE, "rhs": FULL}, complex_names=("lower", "rhs")),
    "ranges": Case(tribatch.solve, {**THREE, "rhs": FULL}, RANGES),
    "five": Case(tribatch.solve_pentadiagonal, {**FIVE, "lower2": (N - 2,), "rhs": FULL}),
    "five-periodic": Case(tribatch.solve_pentadiagonal, {**FIVE, "rhs": FULL}, {"periodic": True}),
    "blocks": Case(tribatch.solve_blocks, BLOCKS),
    "blocks-periodic": Case(tribatch.solve_blocks, BLOCKS, {"periodic": True}, ("diag",)),
    "step": Case(tribatch.step, {**THREE, "u": FULL, "mass": (N,), "source": FULL}, HALF_STEP),
    "step-complex": Case(tribatch.step, {**THREE, "u": FULL}, {"alpha": 0.5j, "beta": -0.5j, "periodic": True}, ("u",)),
    "step-implicit": Case(tribatch.step, {**THREE, "u": FULL}, {"alpha": 0.2 - 0.1j}),
    "step-ranges": Case(tribatch.step, {**THREE, "u": FULL, "mass": FULL, "source": ()}, HALF_STEP | RANGES),
    "step-scalars": Case(tribatch.step, {**THREE, "lower": SHORT, "u": FULL, **SCALARS}),
    "diffuse": Case(tribatch.diffuse, {"conductances": (SYSTEMS, N + 1), "u": FULL}, HALF_STEP),
    "diffuse-implicit": Case(tribatch.diffuse, {"conductances": (N + 1,), "u": FULL}, {"alpha": -0.3}),
    "diffuse-inner": Case(
        tribatch.diffuse, {"conductances": SHORT, "u": FULL}, HALF_STEP | {"boundaries": "insulated"}
    ),
    "diffuse-periodic": Case(
        tribatch.diffuse, {"conductances": (), "u": FULL, "mass": FULL}, HALF_STEP | {"periodic": True}
    ),
    "diffuse-ranges": Case(
        tribatch.diffuse,
        {"conductances": (N + 1,), "u": FULL, "beta": ()},
        {"alpha": -0.3, "boundaries": ("fixed", "insulated")} | RANGES,
    ),
}
