"""What a mission may ask of a camera, a gimbal or another payload: MAVLink's own commands, none of which steers."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from reflex_supervisor.core.input_files import MisplacedError, Strict, Within, suggest

MAX_ACTIONS = 50  # at one step
LEAST_SPACING_M = 0.1

PAYLOAD_COMMANDS = {
    "DO_SET_RELAY": 181,
    "DO_REPEAT_RELAY": 182,
    "DO_SET_SERVO": 183,
    "DO_REPEAT_SERVO": 184,
    "DO_SET_ACTUATOR": 187,
    "DO_SET_ROI_LOCATION": 195,
    "DO_SET_ROI_WPNEXT_OFFSET": 196,
    "DO_SET_ROI_NONE": 197,
    "DO_CONTROL_VIDEO": 200,
    "DO_DIGICAM_CONFIGURE": 202,
    "DO_DIGICAM_CONTROL": 203,
    "DO_MOUNT_CONFIGURE": 204,
    "DO_MOUNT_CONTROL": 205,
    "DO_SET_CAM_TRIGG_DIST": 206,
    "DO_GRIPPER": 211,
    "DO_SET_CAM_TRIGG_INTERVAL": 214,
    "DO_SPRAYER": 216,
    "OBLIQUE_SURVEY": 260,
    "SET_CAMERA_MODE": 530,
    "SET_CAMERA_ZOOM": 531,
    "SET_CAMERA_FOCUS": 532,
    "SET_CAMERA_SOURCE": 534,
    "DO_GIMBAL_MANAGER_PITCHYAW": 1000,
    "DO_GIMBAL_MANAGER_CONFIGURE": 1001,
    "IMAGE_START_CAPTURE": 2000,
    "IMAGE_STOP_CAPTURE": 2001,
    "DO_TRIGGER_CONTROL": 2003,
    "VIDEO_START_CAPTURE": 2500,
    "VIDEO_STOP_CAPTURE": 2501,
    "DO_WINCH": 42600,
}
BY_DISTANCE = ("DO_SET_CAM_TRIGG_DIST", "OBLIQUE_SURVEY")

# Commands that leave the payload in a state, by what they set. A later one for the same thing replaces an earlier one.
_SETTINGS = {
    "distance": BY_DISTANCE,
    "aim": (
        "DO_SET_ROI_LOCATION",
        "DO_SET_ROI_WPNEXT_OFFSET",
        "DO_SET_ROI_NONE",
        "DO_MOUNT_CONTROL",
        "DO_GIMBAL_MANAGER_PITCHYAW",
    ),
    "series": ("IMAGE_START_CAPTURE", "IMAGE_STOP_CAPTURE"),
    "video": ("VIDEO_START_CAPTURE", "VIDEO_STOP_CAPTURE"),
    "interval": ("DO_SET_CAM_TRIGG_INTERVAL",),
    "trigger": ("DO_TRIGGER_CONTROL",),
    "sprayer": ("DO_SPRAYER",),
    "mount": ("DO_MOUNT_CONFIGURE",),
    "gimbal control": ("DO_GIMBAL_MANAGER_CONFIGURE",),
    "exposure": ("DO_DIGICAM_CONFIGURE",),
    "mode": ("SET_CAMERA_MODE",),
    "zoom": ("SET_CAMERA_ZOOM",),
    "focus": ("SET_CAMERA_FOCUS",),
    "source": ("SET_CAMERA_SOURCE",),
}
_SETTING_OF = {command: setting for setting, commands in _SETTINGS.items() for command in commands}

_Coordinate = Annotated[float, Within(-100_000, 100_000)]


class PayloadAction(Strict):
    command: str = Field(description="a MAV_CMD's name without that prefix, such as DO_SET_CAM_TRIGG_DIST")
    params: Annotated[tuple[Annotated[float, Within(-1e10, 1e10)] | None, ...], Field(max_length=7)] = Field(
        default=(), description="MAVLink's; those left out are 0, and null is NaN"
    )
    at: tuple[_Coordinate, _Coordinate, _Coordinate] | None = Field(
        default=None, description="for DO_SET_ROI_LOCATION: x, y and z of what to look at"
    )

    @field_validator("command")
    @classmethod
    def _is_for_a_payload(cls, command: str) -> str:
        if command not in PAYLOAD_COMMANDS:
            raise ValueError(f"{command[:60]!r} is no payload command; {suggest(command, list(PAYLOAD_COMMANDS))}")
        return command

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.at is None) == (self.command == "DO_SET_ROI_LOCATION"):
            raise MisplacedError(("at",), "give `at: [x, y, z]` for DO_SET_ROI_LOCATION, and for no other command")
        if self.command in BY_DISTANCE and 0 < self.param(1) < LEAST_SPACING_M:
            raise MisplacedError(("params",), f"photos must be at least {LEAST_SPACING_M:g} m apart; 0 stops them")
        return self

    def param(self, number: int) -> float:
        """Counted from 1, as MAVLink does. 0 if it is not set."""
        return (self.params[number - 1] if number <= len(self.params) else 0) or 0

    @property
    def setting(self) -> str | None:
        """What it sets until further notice. None for what happens once."""
        return None if self.command == "IMAGE_START_CAPTURE" and self.takes_a_photo else _SETTING_OF.get(self.command)

    @property
    def takes_a_photo(self) -> bool:
        """At once, and without starting a series."""
        match self.command:
            case "IMAGE_START_CAPTURE":
                return self.param(3) == 1 or self.param(2) <= 0
            case "DO_DIGICAM_CONTROL":
                return self.param(5) == 1
            case "DO_SET_CAM_TRIGG_DIST":
                return self.param(1) <= 0 < self.param(3)
        return False

    @property
    def pause(self) -> "PayloadAction | None":
        """If it starts work that belongs on the line, the action that stops it. Giving it again resumes the work."""
        match self.command:
            case "DO_SET_CAM_TRIGG_DIST" | "OBLIQUE_SURVEY" if self.param(1) > 0:
                return PayloadAction(command="DO_SET_CAM_TRIGG_DIST", params=(0,))
            case "IMAGE_START_CAPTURE" if not self.takes_a_photo:
                return PayloadAction(command="IMAGE_STOP_CAPTURE", params=(self.param(1),))
            case "DO_TRIGGER_CONTROL" if self.param(1) != 0 and self.param(3) != 1:
                return PayloadAction(command="DO_TRIGGER_CONTROL", params=(0, -1, -1))
            case "DO_SPRAYER" if self.param(1):
                return PayloadAction(command="DO_SPRAYER", params=(0,))
        return None

    def __str__(self) -> str:
        if self.at:
            return "look at ({:g}, {:g}, {:g})".format(*self.at)
        if self.command in BY_DISTANCE:
            stop = "a last photo" if self.takes_a_photo else "no more photos"
            return f"a photo every {self.param(1):g} m" if self.pause else stop
        if self.takes_a_photo:
            return "a photo"
        if self.command == "DO_GRIPPER" and self.param(2) in (0, 1):
            return f"gripper {self.param(1):g} {'grabs' if self.param(2) else 'RELEASES'}"
        return " ".join([self.command, *("-" if value is None else f"{value:g}" for value in self.params)])


Actions = Annotated[tuple[PayloadAction, ...], Field(max_length=MAX_ACTIONS)]


def note_setting(settings: dict[str, PayloadAction], action: PayloadAction) -> None:
    """Keeps the actions in force, by what they set and in the order in which to give them again."""
    if action.setting:
        settings.pop(action.setting, None)
        if not action.takes_a_photo:
            settings[action.setting] = action
