"""What a classifier refuses to learn from."""

from recidia.api import Array, RecidiaError


def refuse_above(size: int, limit: int, model: str, unit: str, instead: str) -> None:
    if size > limit:
        raise RecidiaError(
            f"`{model}` takes up to {limit:,} {unit}, and these data have {size:,}. Use {instead}."
        )


def refuse_constant(matrix: Array) -> None:
    if not any(column.min() < column.max() for column in matrix.T):
        raise RecidiaError("No feature varies among the training rows. List others, or widen `where`.")
