"""Where PX4 is: a Debian package, or a source build."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import user_path
from reflex_supervisor.core.link_settings import Px4Settings

_IN_A_FOLDER = ("bin/px4", "build/px4_sitl_default/bin/px4", "px4")


class Installation(NamedTuple):
    executable: Path

    @property
    def startup_files(self) -> Path:
        return self.executable.parent.parent / "etc"

    def gazebo_models(self) -> Path:
        root = self.startup_files.parent
        named = map(Path, filter(None, [os.environ.get("PX4_GZ_MODELS")]))
        for folder in (*named, root / "share/gz/models", root.parent.parent / "Tools/simulation/gz/models"):
            if (folder / "x500/model.sdf").is_file():
                return folder
        raise InputError(
            f"{self.executable} has no x500 model; install px4-gazebo, or set PX4_GZ_MODELS to PX4's models folder"
        )


def find_px4(settings: Px4Settings, *, for_gazebo: bool = False) -> Installation:
    """The setting; by default $REFLEX_PX4, else the packaged command."""
    name = settings.path
    if name == Px4Settings().path:
        name = os.environ.get("REFLEX_PX4") or (for_gazebo and shutil.which("px4-gazebo")) or name
    given = user_path(name)
    candidates = [name, str(given), *(str(given / inside) for inside in _IN_A_FOLDER)]
    found = next(filter(None, map(shutil.which, candidates)), None)
    if found is None:
        raise InputError(
            f"no PX4 at '{name}'; install the px4 package from PX4's release page, or pass --px4 with a build folder"
        )
    installation = Installation(Path(found).resolve())
    if not (installation.startup_files / "init.d-posix/rcS").is_file():
        raise InputError(f"{found} has no startup files in {installation.startup_files}; pass --px4 with a SITL build")
    return installation
