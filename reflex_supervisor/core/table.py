"""A table of floats with named columns: arrays for numpy, rows for kernels, one buffer for the wire."""

import inspect
import operator
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[Any]  # a table's `rows`
Row: TypeAlias = Any  # one of them, with an attribute per column


class TableRow(np.void):  # type: ignore[misc]
    """np.record would do, but it looks up attributes in Python, and numba asks for one at every call."""


class _Column:
    """A view of one column, made on first use."""

    def __init__(self, name: str, index: int) -> None:
        self._name, self._index = name, index

    def __get__(self, table: "Table", owner: type) -> Floats:
        view = table.__dict__[self._name] = table.matrix[:, self._index]
        return view


def _field(name: str) -> property:
    return property(operator.itemgetter(name), lambda row, value: operator.setitem(row, name, value))


class Table:
    """Subclasses declare their columns as `name: Floats`. All views share the memory of `matrix`."""

    columns: ClassVar[tuple[str, ...]] = ()
    row_class: ClassVar[type]
    row_type: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls) -> None:
        cls.columns += tuple(name for name, kind in inspect.get_annotations(cls).items() if kind is Floats)
        pickled_as = {"__module__": cls.__module__, "__qualname__": f"{cls.__qualname__}.row_class"}
        cls.row_class = type("Row", (TableRow,), pickled_as | {name: _field(name) for name in cls.columns})
        cls.row_type = np.dtype((cls.row_class, [(name, np.float64) for name in cls.columns]))
        for index, name in enumerate(cls.columns):
            setattr(cls, name, _Column(name, index))

    def __init__(self, matrix: Floats) -> None:
        self.matrix = matrix
        self.rows: Rows = np.ndarray(len(matrix), self.row_type, matrix)

    @classmethod
    def zeros(cls, length: int) -> Self:
        return cls(np.zeros((length, len(cls.columns))))

    @classmethod
    def of(cls, *rows: dict[str, float]) -> Self:
        """From one mapping per row; columns left out are zero."""
        table = cls.zeros(len(rows))
        for index, row in enumerate(rows):
            table.matrix[index, [cls.columns.index(name) for name in row]] = list(row.values())
        return table

    def copy(self) -> Self:
        return type(self)(self.matrix.copy())

    def __len__(self) -> int:
        return len(self.matrix)

    def __getstate__(self) -> dict[str, Any]:
        # Pickled views would come back as copies that no longer follow the matrix.
        return {name: value for name, value in vars(self).items() if name != "rows" and name not in self.columns}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.rows = np.ndarray(len(self.matrix), self.row_type, self.matrix)
