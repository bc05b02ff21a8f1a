"""Kernels compile wherever the program is installed. A file stands in each folder's way, which stops root too."""

import os
import tempfile

import numba
import pytest

from reflex_supervisor.core import compiled


def double(value):
    return 2 * value


double.__module__ = "reflex_supervisor.core.compiled"


@pytest.fixture
def homeless(tmp_path, monkeypatch):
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
