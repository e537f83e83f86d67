"""A form's matrix `A` in a framework's own operations, which it can differentiate.

An entry that a solve ignores may hold NaN. So it is cut away or replaced, and never multiplied by zero.
"""

from ._form import OFFSETS, Array, Form
from ._framework import Framework


def narrow(array: Array, axis: int, first: int, count: int) -> Array:
    """`axis` counts from the end."""
    return array[(..., slice(first, first + count), *[slice(None)] * (-1 - axis))]


class Rows:
    def __init__(self, framework: Framework, form: Form, arrays: dict[str, Array], n: int) -> None:
        self.framework, self.xp, self.form, self.n = framework, framework.xp, form, n
        self.axis, self.matrix_axis = form.axis, form.axis - form.blocks
        self.matrix = [name for name in form.operands if name in OFFSETS or name == "conductances"]
        self.start, self.stop = arrays.get("start", 0), arrays.get("stop", n)
        self.like = arrays[self.matrix[0]]

    def _numbers(self, count: int) -> Array:
        return self.framework.count_to(count, self.like).reshape((count,) + (1,) * (-1 - self.axis))

    def _stretched(self, array: Array, axis: int, count: int) -> Array:
        return self.xp.broadcast_to(array, (*array.shape[:axis], count, *array.shape[axis:][1:]))

    def inside(self, array: Array, outside: Array = 0, offset: int = 0) -> Array:
        """`array` in the rows of the range that have a row `offset` on in it too, and `outside` in the rest."""
        if not self.form.is_ranged:
            return array
        rows = self._numbers(self.n)
        return self.xp.where(
            (rows + min(offset, 0) >= self.start) & (rows + max(offset, 0) < self.stop), array, outside
        )

    def _conducting(self, array: Array) -> Array:
        """`array` at the faces that conduct, and zero at the rest."""
        if not self.form.is_ranged and self.form.insulated == (False, False):
            return array
        faces, (first, last) = self._numbers(self.n + 1), self.form.insulated
        return self.xp.where((faces - int(first) >= self.start) & (faces + int(last) <= self.stop), array, 0)

    def _shifted(self, vector: Array, offset: int) -> Array:
        """Row i has what row i + `offset` had."""
        if offset == 0:
            return vector
        if self.form.periodic:
            return self.xp.roll(vector, -offset, self.axis)
        padded = self.framework.pad(vector, self.axis, max(-offset, 0), max(offset, 0))
        return narrow(padded, self.axis, max(offset, 0), self.n)

    def _differences(self, vector: Array) -> Array:
        """Across each face."""
        if self.form.periodic:
            return vector - self._shifted(vector, -1)
        padded = self.framework.pad(vector, self.axis, 1, 1)
        return narrow(padded, self.axis, 1, self.n + 1) - narrow(padded, self.axis, 0, self.n + 1)

    def _used(self, name: str) -> tuple[int, int]:
        """The first row that has an entry of an open system's diagonal, and how many do."""
        return min(max(-OFFSETS[name], 0), self.n), max(self.n - abs(OFFSETS[name]), 0)

    def cleaned(self, name: str, array: Array) -> Array:
        """An operand of the matrix with zero for every entry that is ignored. A diagonal is no longer short."""
        if name == "conductances":
            return self._conducting(array)
        if OFFSETS[name] and not self.form.periodic:
            (first, count), axis = self._used(name), self.matrix_axis
            if not self.form.short and array.shape[axis] == self.n:
                array = narrow(array, axis, first, count)
            array = self.framework.pad(self._stretched(array, axis, count), axis, first, self.n - first - count)
        return self.inside(array, offset=OFFSETS[name])

    def times(self, arrays: dict[str, Array], vector: Array, transposed: bool) -> Array:
        """`A` times a vector, with zero for the operands that `arrays` lacks. Without any, it is the number 0."""
        vector, total = self.inside(self._stretched(vector, self.axis, self.n)), None
        for name in [name for name in self.matrix if name in arrays]:
            entries = self.cleaned(name, arrays[name])
            if name == "conductances" and self.form.periodic:
                flux = entries * self._differences(vector)
                term = flux - self._shifted(flux, 1)
            elif name == "conductances":
                flux = entries * self._differences(vector)
                term = self.inside(narrow(flux, self.axis, 0, self.n) - narrow(flux, self.axis, 1, self.n))
            elif transposed:
                term = (entries * vector[..., None]).sum(-2) if self.form.blocks else entries * vector
                term = self._shifted(term, -OFFSETS[name])
            else:
                term = self._shifted(vector, OFFSETS[name])
                term = (entries * term[..., None, :]).sum(-1) if self.form.blocks else entries * term
            total = term if total is None else total + term
        return 0 if total is None else total

    def outer(self, name: str, length: int, scale: complex, left: Array, right: Array) -> Array:
        """The derivative of `scale left . A right` by an operand that has `length` entries along the axis.

        It is yet to be summed over broadcast axes. Both vectors must be zero outside the range.
        """
        if name == "conductances":
            return self._conducting(self.framework.product(scale, self._differences(left), self._differences(right)))
        is_cut, (first, count) = OFFSETS[name] != 0 and not self.form.periodic, self._used(name)
        if is_cut:
            left, right = narrow(left, self.axis, first, count), narrow(right, self.axis, max(OFFSETS[name], 0), count)
        else:
            right = self._shifted(right, OFFSETS[name])
        if self.form.blocks:
            left, right = left[..., None], right[..., None, :]
        if is_cut and not self.form.short and length == self.n:
            return self.framework.padded_product(scale, left, right, self.matrix_axis, first, self.n - first - count)
        return self.framework.product(scale, left, right)
