"""Settings of the PX4 links."""

from reflex_supervisor.core.input_files import Strict


class Px4Settings(Strict):
    path: str = "px4"
