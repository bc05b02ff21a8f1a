"""Starts a PX4 instance on each drone's pad, under SIH or in Gazebo."""

import os
import secrets
import shutil
from pathlib import Path

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.geodesy import origin_of, to_global
from reflex_supervisor.core.link_settings import MAX_SYSTEM_ID, FleetVehicle, Px4Settings
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.scenario import Drone, Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.vehicles.px4 import parameters
from reflex_supervisor.vehicles.px4.installation import find_px4
from reflex_supervisor.vehicles.px4.processes import ProcessGroup, log_tail
from reflex_supervisor.vehicles.sim.gazebo_world import WORLD_NAME, GazeboWorld

_LAST_OWN_PORT = 9  # PX4's convention: later instances share this one's
_FLIGHTS_PER_RUN = 100_000
_CAMERA_TRIGGER = {"TRIG_MODE": 4}  # by distance, on command. Never read back: a build may lack the module

_LOGGED_TOPICS = {  # by their interval in ms
    0: "vehicle_command vehicle_command_ack position_setpoint_triplet event timesync_status",
    200: "vehicle_local_position vehicle_local_position_setpoint vehicle_attitude vehicle_attitude_setpoint",
    500: "vehicle_global_position vehicle_global_position_groundtruth actuator_motors vehicle_land_detected",
    1000: "vehicle_status failsafe_flags estimator_status vehicle_gps_position battery_status home_position",
}
# In place of PX4's own, which open five links at up to 200 Hz and log 14 MB a minute, for each vehicle.
_STARTUP_FILES = {
    "init.d-posix/px4-rc.mavlink": (
        "mavlink start -x -u $((18570 + px4_instance)) -r 40000\n"
        "mavlink start -x -u $REFLEX_LISTEN_PORT -o $REFLEX_SEND_PORT $REFLEX_PORT_OPTIONS\n"
    ),
    # Only older releases run this file. They take no parameter or altitude from the environment, and degrees x 1e7.
    "init.d-posix/px4-rc.params": r"""
env | sed -n 's/^PX4_PARAM_//p' | while IFS='=' read -r name value; do param set "$name" "$value"; done
if [ -n "$PX4_HOME_ALT" ] && ! param show -q SIH_LOC_LAT0 | grep -q '\.'; then
    param set SIH_LOC_H0 "$PX4_HOME_ALT"
    PX4_HOME_LAT=$(printf %.0f "${PX4_HOME_LAT}e7")
    PX4_HOME_LON=$(printf %.0f "${PX4_HOME_LON}e7")
fi
""",
    "init.d/rc.logging": "logger start -b 200 -t -r 25\n",
    "logging/logger_topics.txt": "".join(
        f"{name} {interval_ms} 0\n" for interval_ms, names in _LOGGED_TOPICS.items() for name in names.split()
    ),
}


def instance_addresses(scenario: Scenario, px4: Px4Settings) -> list[FleetVehicle]:
    """Instance N has system id N + 1."""
    if px4.first_instance + len(scenario.drones) > MAX_SYSTEM_ID:
        raise InputError(f"MAVLink has ids for {MAX_SYSTEM_ID - px4.first_instance} of these drones; pass --drones")
    return [
        FleetVehicle(name=name, url=f"udpin://127.0.0.1:{_send_port(px4, instance)}", system_id=instance + 1)
        for instance, name in enumerate(scenario.names, px4.first_instance)
    ]


def _send_port(px4: Px4Settings, instance: int) -> int:
    return px4.port + min(instance, _LAST_OWN_PORT)


class Sitl:
    def __init__(self, scenario: Scenario, settings: Settings, speed: float, folder: Path, owner_pid: int) -> None:
        self._scenario, self._px4, self._speed = scenario, settings.px4, speed
        self._in_gazebo = settings.link == "gazebo"
        self._installation = find_px4(settings.px4, for_gazebo=self._in_gazebo)
        self._folder = folder.resolve()
        self._startup_files = self._folder / "etc"
        self._token = 1 + secrets.randbelow(2**31 - 2 * _FLIGHTS_PER_RUN)
        self._airspace = Airspace(describe_run(scenario, settings))
        self._world = GazeboWorld(scenario) if self._in_gazebo else None
        self.parameters = {**parameters.SIMULATION, **({} if self._in_gazebo else parameters.SIH)}
        self.port_options = "-r 40000 -m minimal"  # as MAV_0_RATE and MAV_0_MODE give them on hardware
        self.processes = ProcessGroup(owner_pid)

    def start(self) -> None:
        self._write_startup_files()
        # Another session's leftovers would move or rename every instance alike.
        stale = ("PX4_HOME_", "PX4_SYS_AUTOSTART", "PX4_GZ_MODEL_", "PX4_SIM", "PX4_PARAM_")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(stale)}
        environment["REFLEX_PORT_OPTIONS"] = self.port_options
        if self._speed != 1:
            environment["PX4_SIM_SPEED_FACTOR"] = f"{self._speed:g}"
        if self._world:
            environment |= self._start_gazebo(self._world, environment)
        for index, drone in enumerate(self._scenario.drones):
            values = {**_CAMERA_TRIGGER, **self.parameters_of(index), parameters.TOKEN: self._token}
            own = {f"PX4_PARAM_{name}": f"{value:.10g}" for name, value in values.items()}
            self._start_instance(index, environment | own | self._placement(drone))

    def parameters_of(self, index: int) -> parameters.Parameters:
        airframe = self._scenario.airframe_of(self._scenario.drones[index])
        return {**self.parameters, **parameters.of_airframe(airframe), **self._px4.parameters}

    def owns(self, flight_counter: float) -> bool:
        return 0 <= flight_counter - self._token < _FLIGHTS_PER_RUN

    def describe(self, index: int) -> str:
        return f"PX4 instance {self._px4.first_instance + index} ({self._scenario.names[index]})"

    def log_tail(self, index: int) -> str:
        return log_tail(self._instance_folder(index) / "px4.log")

    def _write_startup_files(self) -> None:
        shutil.copytree(self._installation.startup_files, self._startup_files, dirs_exist_ok=True)
        for name, content in _STARTUP_FILES.items():
            (self._startup_files / name).parent.mkdir(exist_ok=True)
            (self._startup_files / name).write_text(content)

    def _instance_folder(self, index: int) -> Path:
        return self._folder / f"instance_{self._px4.first_instance + index}"

    def _start_instance(self, index: int, environment: dict[str, str]) -> None:
        instance, folder = self._px4.first_instance + index, self._instance_folder(index)
        folder.mkdir(exist_ok=True)
        ports = {
            "REFLEX_SEND_PORT": _send_port(self._px4, instance),
            "REFLEX_LISTEN_PORT": self._px4.port + 40 + instance,
        }
        command = [
            str(self._installation.executable),
            "-d",
            "-i",
            str(instance),
            "-w",
            str(folder),
            str(self._startup_files),
        ]
        environment |= {name: str(port) for name, port in ports.items()}
        self.processes.start(self.describe(index), command, environment, folder / "px4.log")

    def _placement(self, drone: Drone) -> dict[str, str]:
        if self._world:
            pose = ",".join(map(str, (*drone.pad, self._world.start_height_at(drone.pad))))
            return {"PX4_SIM_MODEL": "gz_x500", "PX4_GZ_MODEL_POSE": pose}
        home = to_global(origin_of(self._scenario), *drone.pad, self._airspace.height_at(*drone.pad))
        names = ("PX4_HOME_LAT", "PX4_HOME_LON", "PX4_HOME_ALT")
        return {
            "PX4_SIM_MODEL": "sihsim_quadx",
            **{name: f"{value:.8f}" for name, value in zip(names, home, strict=True)},
        }

    def _start_gazebo(self, site: GazeboWorld, environment: dict[str, str]) -> dict[str, str]:
        """Returns what the instances need to find it."""
        if not shutil.which("gz"):
            raise InputError("no `gz` on PATH; install Gazebo Harmonic (gz-harmonic), or use --link sih")
        models, world = self._installation.gazebo_models(), self._folder / f"{WORLD_NAME}.sdf"
        for path, content in site.files(world).items():
            path.write_bytes(content)
        shared = {
            "GZ_IP": environment.get("GZ_IP", "127.0.0.1"),
            "GZ_PARTITION": environment.get("GZ_PARTITION", f"reflex_{self._token}"),  # apart from any other Gazebo
            "GZ_SIM_RESOURCE_PATH": os.pathsep.join(
                filter(None, (str(models), environment.get("GZ_SIM_RESOURCE_PATH")))
            ),
            "PX4_GZ_MODELS": str(models),
            "PX4_GZ_WORLDS": str(self._folder),
            "PX4_GZ_WORLD": WORLD_NAME,
            "PX4_GZ_STANDALONE": "1",
            "PX4_GZ_NO_FOLLOW": "1",
        }
        command = ["gz", "sim", "-r", "-s", "-v", "2", str(world)]
        self.processes.start("Gazebo", command, environment | shared, self._folder / "gazebo.log")
        if self._px4.gui:
            window = self._folder / "gazebo_window.log"
            self.processes.start("Gazebo's window", ["gz", "sim", "-g"], environment | shared, window, needed=False)
        return shared
