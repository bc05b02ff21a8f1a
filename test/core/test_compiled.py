"""Kernels lend each other their arguments, and compile wherever the program is installed."""

import gc
import os
import sys
import tempfile
from typing import NamedTuple

import numba
import numpy as np
import pytest

from reflex_supervisor.core import compiled
from reflex_supervisor.core.compiled import borrowed
from reflex_supervisor.core.frames import Commands
from reflex_supervisor.core.table import Floats


def double(value):
    return 2 * value


double.__module__ = "reflex_supervisor.core.compiled"


def uncached(function):
    return compiled._Kernel(function, targetoptions={"nopython": True})


class Inner(NamedTuple):
    grid: Floats
    column: Floats


class Outer(NamedTuple):
    scale: float
    inner: Inner


@uncached
def add_up(outer, pair):
    row, line = pair
    outer.inner.grid[1, 1:] = -1
    row.x = outer.scale * (outer.inner.grid[-1, 2] + outer.inner.column[1] + line[1:][0] + outer.inner.grid.size)


@uncached
def hand_on(outer, row, line):
    add_up(outer, (row, line))
    add_up(borrowed(outer), (row, borrowed(line)))


@uncached
def tail(line) -> Floats:
    return line[1:]


@uncached
def tail_of_a_temporary(count):
    kept = tail(np.full(count, 7.0))
    return kept, np.zeros(count)


def test_lent_arguments_are_the_callers_own_memory_and_are_given_back():
    grid, line, commands = np.arange(12.0).reshape(3, 4), np.array([0.0, 100.0]), Commands.zeros(2)
    outer, row = Outer(2.0, Inner(grid, grid[:, 0])), commands.rows[1]
    hand_on(outer, row, line)  # compiling leaves references behind
    gc.collect()
    references = [sys.getrefcount(part) for part in (grid, outer.inner.column, line, row)]
    hand_on(outer, row, line)
    assert (commands.x.tolist(), grid[1].tolist()) == ([0, 2 * (10 + 4 + 100 + 12)], [4, -1, -1, -1])
    after = [sys.getrefcount(part) for part in (grid, outer.inner.column, line, row)]
    assert after == references


def test_a_returned_part_of_an_argument_keeps_it_alive():
    assert tail_of_a_temporary(4)[0].tolist() == [7, 7, 7]


@pytest.fixture
def homeless(tmp_path, monkeypatch):
    """A file stands in each folder's way, which stops root too."""
    (tmp_path / "home").touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "home" / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(compiled, "_cache_for", compiled._cache_for.__wrapped__)
    return tmp_path / f"reflex_supervisor-cache-{os.getuid()}"


def test_without_a_home_machine_code_is_kept_in_a_private_temporary_folder(homeless):
    assert compiled.kernel(double)(2) == 4
    assert (homeless.stat().st_mode & 0o777, len(list(homeless.rglob("*.nbc")))) == (0o700, 1)


def test_a_folder_that_others_can_write_to_is_not_used(homeless):
    homeless.mkdir()
    homeless.chmod(0o777)
    kernel = compiled.kernel(double)
    assert (kernel(2), kernel.stats.cache_path, list(homeless.iterdir())) == (4, None, [])
