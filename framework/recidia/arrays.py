"""The types in which numbers and cells travel."""

from typing import Any, TypeAlias

import pandas as pd
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
# What `fit` and `predict` take as `X`.
Columns: TypeAlias = pd.DataFrame | ArrayLike
Level: TypeAlias = str | int | float | bool
