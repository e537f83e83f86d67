"""Derivatives of a solve or a step, from its equations and further solves.

Both are `L x = b`. A solve has `L = A`. A step has `L = M + alpha A` and `b = (M + beta A) u + f`.
"""

from ._form import NO_SCALARS, RANGE, Array, Form, Scalars, Shape
from ._framework import Framework
from ._operands import arithmetic_of, widened
from ._rows import Rows


def _number(real: float, imaginary: float) -> complex | float:
    return complex(real, imaginary) if imaginary else real


class Derivatives:
    """At the answer `x`. `arrays` need not have a plain solve's right-hand side."""

    def __init__(self, framework: Framework, form: Form, scalars: Scalars, arrays: dict[str, Array], x: Array) -> None:
        # Products with a stiff matrix would magnify the rounding of half precision.
        form = form._replace(dtype=arithmetic_of(form.dtype, "complex" in form.dtype))
        self.framework, self.form, self.scalars = framework, form, scalars
        self.arrays, self.x = self._widened(arrays), widened(framework, x, form.dtype)
        self.alpha, self.beta = _number(scalars[0], scalars[1]), _number(scalars[2], scalars[3])
        self.rows = Rows(framework, form, arrays, x.shape[form.axis])

    def _widened(self, arrays: dict[str, Array]) -> dict[str, Array]:
        return {
            name: array if name in RANGE else widened(self.framework, array, self.form.dtype)
            for name, array in arrays.items()
        }

    def _step_times(self, scalar: complex, vector: Array, transposed: bool) -> Array:
        """`(M + scalar A) vector`, and `vector` itself outside the range."""
        rows = self.rows
        product = rows.inside(self.arrays["mass"]) * rows.inside(vector) if "mass" in self.arrays else vector
        return rows.inside(
            product + scalar * rows.times(self.arrays, vector, transposed) if scalar else product, vector
        )

    def times(self, vector: Array) -> Array:
        """`L vector`"""
        if self.form.step:
            return self._step_times(self.alpha, vector, self.form.transposed)
        return self.rows.inside(self.rows.times(self.arrays, vector, self.form.transposed), vector)

    def solve(self, vector: Array, transposed: bool) -> Array:
        """Undoes `L`, or its transpose."""
        arrays = {name: array for name, array in self.arrays.items() if name not in (self.form.rhs, "source")}
        if self.form.step:
            zero = self.framework.make(0.0, "float32", self.framework.device_of(vector))
            arrays |= {"u": zero.reshape((1,) * vector.ndim), "source": vector}
        else:
            arrays["rhs"] = vector
        flipped = self.form.transposed != transposed and "conductances" not in arrays
        form = self.form._replace(operands=tuple(arrays), transposed=flipped, check=False, return_status=False)
        scalars = (self.scalars[0], self.scalars[1], 0.0, 0.0) if form.step else NO_SCALARS
        answer, _ = self.framework.solve(form, list(arrays.values()), scalars)
        return self.rows.inside(answer, vector) if form.step else answer

    def _operand_of_matrix(self) -> tuple[complex, Array]:
        """What `A` multiplies in `b - L x`, as a number and a vector. Multiplying them would take a pass."""
        x = self.rows.inside(self.x)
        if not self.form.step:
            return -1, x
        return (1, self.beta * self.rows.inside(self.arrays["u"]) - self.alpha * x) if self.beta else (-self.alpha, x)

    def _change(self) -> Array:
        return self.rows.inside(self.arrays["u"]) - self.rows.inside(self.x)

    def residual(self, tangents: dict[str, Array]) -> Array:
        """The change in `b - L x` while `x` is held. Undoing `L` on it gives the change in `x`."""
        rows, total, tangents = self.rows, 0, self._widened(tangents)
        if any(name in tangents for name in rows.matrix):
            scale, vector = self._operand_of_matrix()
            total = rows.times(tangents, vector if scale == 1 else scale * vector, self.form.transposed)
        terms = [tangents["rhs"]] if "rhs" in tangents else []
        if "u" in tangents:
            terms.append(self._step_times(self.beta, tangents["u"], self.form.transposed))
        if "mass" in tangents:
            terms.append(rows.inside(tangents["mass"]) * self._change())
        if "source" in tangents:
            terms.append(rows.inside(tangents["source"]))
        terms += [] if isinstance(total, int) else [total]
        return self.framework.xp.broadcast_to(sum(terms[1:], terms[0]), self.x.shape)

    def transposed(self, cotangent: Array, shapes: dict[str, Shape]) -> dict[str, Array]:
        """The transpose of the derivative by the operands of these shapes, before any sums over broadcast axes."""
        rows, adjoint = self.rows, self.solve(cotangent, transposed=True)
        inner, gradients = rows.inside(adjoint), {}
        if any(name in shapes for name in rows.matrix):
            scale, vector = self._operand_of_matrix()
            pair = [inner, vector][:: -1 if self.form.transposed else 1]
        for name, shape in shapes.items():
            if name in rows.matrix:
                gradients[name] = rows.outer(name, shape[rows.matrix_axis], scale, *pair)
            elif name == "u":
                gradients[name] = self._step_times(self.beta, adjoint, not self.form.transposed)
            elif name == "mass":
                gradients[name] = inner * self._change()
            elif name not in RANGE:
                gradients[name] = inner if name == "source" else adjoint
        return gradients
