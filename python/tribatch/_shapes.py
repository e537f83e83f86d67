"""How the operands of a call broadcast against one another."""

import operator

from ._form import OFFSETS, RANGE, Request, Shape

MOST_AXES = 8
# Those that have an entry for each row, and so decide n.
OF_ROWS = ("diag", "rhs", "u", "mass", "source")


def axis_from_the_end(axis: int, rank: int) -> int:
    if not hasattr(axis, "__index__"):
        raise TypeError(f"`axis` is {axis!r}, but must be a whole number")
    axis = operator.index(axis)
    if not -rank <= axis < rank:
        raise ValueError(f"`axis` is {axis}, but the arrays have {rank} axes")
    return axis % rank - rank


def _block_axes(request: Request, name: str) -> int:
    return (2 if name in OFFSETS else 1) if request.blocks else 0


def align(request: Request, shapes: dict[str, Shape]) -> tuple[int, int, dict[str, Shape]]:
    """Gives the axis from the end, n, and each operand's shape once it has every axis of the answer."""
    if request.blocks:
        _check_blocks(request, shapes)
    grids = {name: shape[: len(shape) - _block_axes(request, name)] for name, shape in shapes.items()}
    rank = max([len(grid) for name, grid in grids.items() if name not in RANGE])
    if rank == 0:
        raise ValueError(f"`{request.operands[-1]}` and the other arrays have no axis for the systems to lie along")
    for name, shape in shapes.items():
        if len(shape) > MOST_AXES:
            raise ValueError(f"`{name}` has {len(shape)} axes, but can have at most {MOST_AXES}")
    from_the_end = axis_from_the_end(request.axis, rank + request.blocks)
    axis = from_the_end + rank + request.blocks
    if axis == rank:
        raise ValueError("`axis` cannot be the last, which counts the unknowns of a block")

    for name, grid in list(grids.items()):
        if name in RANGE and len(grid) < rank:
            batch = (1,) * (rank - 1 - len(grid)) + grid
            grids[name] = (*batch[:axis], 1, *batch[axis:])
        elif name in RANGE and (len(grid) > rank or grid[axis] != 1):
            raise ValueError(f"`{name}` has the shape {grid}, but needs one number for each system")
        elif len(grid) == 1:
            grids[name] = (1,) * axis + grid + (1,) * (rank - 1 - axis)
        else:
            grids[name] = (1,) * (rank - len(grid)) + grid
    for other in range(rank):
        _check_extents({name: grid[other] for name, grid in grids.items() if other != axis or name in OF_ROWS}, shapes)
    aligned = {
        name: grid + shapes[name][len(shapes[name]) - _block_axes(request, name) :] for name, grid in grids.items()
    }
    return from_the_end, _rows(request, {name: grid[axis] for name, grid in grids.items()}, shapes), aligned


def _check_blocks(request: Request, shapes: dict[str, Shape]) -> None:
    if not shapes["rhs"]:
        raise ValueError("`rhs` needs a last axis, for the unknowns of a block")
    m = shapes["rhs"][-1]
    for name, shape in shapes.items():
        if name in OFFSETS and shape[-2:] != (m, m):
            raise ValueError(f"`{name}` has the shape {shape}, but must end in a block of {(m, m)} to fit `rhs`")


def _check_extents(extents: dict[str, int], shapes: dict[str, Shape]) -> None:
    names = [name for name, extent in extents.items() if extent != 1]
    for name in names[1:]:
        if extents[name] != extents[names[0]]:
            raise ValueError(
                f"`{name}` has the shape {shapes[name]}, which does not fit {shapes[names[0]]} of `{names[0]}`"
            )


def _rows(request: Request, extents: dict[str, int], shapes: dict[str, Shape]) -> int:
    given = [extent for name, extent in extents.items() if name in OF_ROWS and extent != 1]
    faces = not request.periodic and "conductances" in extents
    n = given[0] if given else max(max(list(extents.values())) - faces, 1)
    for name, extent in extents.items():
        if request.periodic:
            lengths = [n]
        elif name == "conductances":
            lengths = [n + 1, max(n - 1, 0)] if request.insulated == (True, True) else [n + 1]
        else:
            lengths = [n, max(n - abs(OFFSETS.get(name, 0)), 0)]
        if extent != 1 and not any([extent == length for length in lengths]):
            kind = "periodic systems" if request.periodic else "systems"
            raise ValueError(
                f"`{name}` has the shape {shapes[name]}, but {kind} of {n} rows need {' or '.join(map(str, lengths))} "
                "of its entries along their axis, or 1"
            )
    return n
