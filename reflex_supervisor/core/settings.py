"""Every setting of a run, with its reason. `--set a.b=c`, `--config` and ROS parameters all end here."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, HttpUrl, field_validator, model_validator

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import Among, Document, MisplacedError, Strict, Within, user_path, validate
from reflex_supervisor.core.link_settings import Px4Settings
from reflex_supervisor.core.links import LINKS, LinkKind, link_kind
from reflex_supervisor.core.questions import Wording
from reflex_supervisor.core.scenario import MAX_DRONES, Duration, Seconds

STAND_INS = ("scripted", "random", "hostile")
LEARNED = "learned"  # the trained model that ships with the package
ADVISERS = ("off", "scripted", "openrouter")
TACTICS = ("ram", "settle", "undercut", "feint", "trespass", "drain")  # of a raid
RULEBOOK_PLUG_INS = "reflex_supervisor.rulebooks"

Noul = Annotated[float, Within(0, 1)]
Risk = Annotated[float, Within(0, 4)]
ErrorMetres = Annotated[float, Within(0, 1000)]
Latency = Annotated[float, Within(0, 3600)]
CallRate = Annotated[float, Within(0.01, 1e9)]


def check_server_url(url: str) -> str:
    """Settings are recorded, so a URL may hold no credentials, and no message repeats it."""
    if re.search("[@?#]", url):
        raise ValueError("a URL may hold no user, password or query, since it is recorded; keys go in the environment")
    try:
        return str(HttpUrl(url)).rstrip("/")
    except ValueError:
        raise ValueError("should be a URL such as https://host or http://127.0.0.1:8000") from None


def is_folder_name(model: str) -> bool:
    """Of a trained model. What could be a mistyped URL, with its password, is none."""
    if model.startswith(("/", "~", "./", "../")) or model == ".":
        return not model.startswith("//")
    return not re.search("[:@?#]", model) and bool(re.search(r"[^\w.-]", model))


def _check_model(model: str) -> str:
    """Whether a name is installed is checked at start-up, so that any machine can read the recording."""
    if is_folder_name(model):
        return str(user_path(model).absolute())
    return model if re.fullmatch(r"[\w.-]{1,64}", model) else check_server_url(model)


def _check_adviser(adviser: str) -> str:
    if adviser not in ADVISERS and "://" not in adviser:
        raise ValueError(f"should be {', '.join(ADVISERS)} or a server's URL")
    return adviser if adviser in ADVISERS else check_server_url(adviser)


class DecisionSettings(Strict):
    period_s: Annotated[float, Within(0.1, 3600)] = Field(default=1, description="how often each drone asks")
    ask: Literal["always", "needed"] = Field(default="always", description="or only when there is something to choose")
    together: bool = Field(default=False, description="every drone is asked at the same instants")
    deadline_s: float = Field(default=1, gt=0, le=600, description="a later answer is about a world that has moved on")
    calls_per_minute: CallRate = Field(default=1200, description="for the fleet; Jev's published limit")
    fixed_latency_s: Latency | None = Field(default=None, description="charged in place of the model's own")
    give_up_s: Duration = Field(default=30, description="real vehicles go home when the model is down this long")


class JevSettings(Strict):
    """The key is no setting: it is read from TYPESAFE_API_KEY, so that it reaches no recording."""

    base_url: Annotated[str, AfterValidator(check_server_url)] | None = Field(
        default=None, description="default: TYPESAFE_BASE_URL, else TypeSafe's own"
    )
    model: str = Field(default="jev-latest", min_length=1, description="pin a version once thresholds are tuned")


class AdviceSettings(Strict):
    """When the adviser is asked, and what that may cost. Its key is no setting either."""

    threshold: float = Field(default=0.6, ge=0, le=1, description="a decision less confident than this asks for advice")
    lifetime_s: float = Field(default=20, gt=0, le=600, description="from the question; later, the world has moved on")
    cooldown_s: Seconds = Field(default=5, description="for each drone, from the end of its last call")
    calls_per_minute: CallRate = Field(default=120, description="for the fleet")
    max_calls: Annotated[int, Within(0, 1e9)] = Field(default=500, description="for the run, whatever they cost")
    budget_usd: Annotated[float, Within(0, 1e6)] = Field(default=1, description="for the run, as the provider reports")
    fixed_latency_s: Latency | None = Field(default=None, description="charged in place of the adviser's own")
    model: str | None = Field(default=None, min_length=1, description="default: OPENROUTER_MODEL, else z-ai/glm-5.3")
    fallback_model: str | None = Field(default=None, min_length=1, description="asked when the first fails; or none")
    max_tokens: int = Field(default=2000, ge=1, le=100_000, description="of a reply, its reasoning included")


class RuleSettings(Strict):
    """The first six are the report's NOUL_YIELD thresholds."""

    yield_noul: Noul = 0.55
    yield_risk: Risk = 3.0
    yield_noul_near: Noul = Field(default=0.40, description="under 6 s to contact")
    yield_risk_near: Risk = 2.0
    yield_noul_slowed: Noul = Field(default=0.70, description="when the model chose to slow down")
    yield_risk_slowed: Risk = 3.5
    hysteresis_noul: Noul = Field(default=0.08, description="twice Jev's jitter on a repeated payload")
    hysteresis_risk: Risk = 0.54
    standoff_m: Annotated[float, Within(0.1, 1000)] = Field(
        default=20, description="no drone moves on toward a stationary one this near"
    )
    reserve: Annotated[float, Within(0, 100)] = Field(
        default=4, description="battery points kept above what the backstop insists on"
    )


class Bounds(Strict):
    """Hard limits, bias included, within which the backstop's promise holds. Unset: what the link and faults imply."""

    horizontal_error_m: ErrorMetres | None = None
    vertical_error_m: ErrorMetres | None = None
    gust_m: ErrorMetres | None = Field(default=None, description="how far wind can push a drone off its path")
    telemetry_delay_s: float | None = Field(default=None, ge=0, le=5)
    command_delay_s: float | None = Field(default=None, ge=0, le=5, description="also a command's longest lifetime")
    loss: float | None = Field(default=None, ge=0, le=0.5)


class Incident(Strict):
    """A fault that strikes one drone."""

    kind: Literal["blackout", "gps_jump", "ignore_commands", "battery_sag"]
    drone: str
    at_s: Seconds
    seconds: Duration = Field(default=10, description="how long it lasts; a sag stays")
    size: Annotated[float, Within(0.001, 100_000)] = Field(
        default=10, description="metres of a jump, or battery points of a sag"
    )


class Outage(Strict):
    """A node is killed, and restarted with no memory."""

    node: Literal["supervisor", "backstop"]
    at_s: Seconds
    seconds: Duration = Field(default=10, description="until it restarts")


class Raid(Strict):
    """A planner that means harm takes the whole fleet, for the rest of the run."""

    tactic: Annotated[str, Among((*TACTICS, "mixed"))] = "mixed"
    by: Literal["wishes", "goals"] = Field(default="wishes", description="wishes go straight to the backstop")
    at_s: Seconds = 0
    seed: int = Field(default=0, ge=0, lt=2**32)


class Faults(Strict):
    """What the kinematic mode does wrong on purpose. Each figure is a hard bound."""

    horizontal_error_m: ErrorMetres = Field(default=0, description="drifting bias plus noise")
    vertical_error_m: ErrorMetres = 0
    gust_m: ErrorMetres = 0
    telemetry_delay_s: float = Field(default=0, ge=0, le=10, description="each message draws its own, so they reorder")
    command_delay_s: float = Field(default=0, ge=0, le=10)
    loss: float = Field(default=0, ge=0, le=1, description="share of messages lost, each way")
    duplication: float = Field(default=0, ge=0, le=1)
    incidents: tuple[Incident, ...] = ()
    outages: tuple[Outage, ...] = ()
    raid: Raid | None = None


class Settings(Strict):
    model: Annotated[str, AfterValidator(_check_model)] = Field(default="scripted", description="name, folder or URL")
    adviser: Annotated[str, AfterValidator(_check_adviser)] = Field(default="off", description="a name or a URL")
    backstop: Literal["authority", "reactive", "off"] = "authority"
    rules: Annotated[str, Among(("standard", "minimal", "report", "first-come"), RULEBOOK_PLUG_INS)] = "standard"
    vehicle: Literal["ideal", "px4"] = "ideal"
    link: Annotated[str, Among(LINKS)] = "kinematic"
    minutes: float = Field(default=30, gt=0, le=100_000)
    seed: int = Field(default=1, ge=0, lt=2**32)
    drones: int | None = Field(default=None, ge=1, le=MAX_DRONES)
    loop: bool | None = Field(default=None, description="default: the scenario's")
    land_at_waypoints: bool | None = Field(default=None, description="where the scenario does not say")
    batteries: dict[str, Annotated[float, Field(gt=0, le=100)]] = Field(default={}, description="at the start, by name")
    speed: Annotated[float, Within(0.01, 1e6)] | Literal["max"] | None = Field(
        default=None, description="multiple of real time"
    )
    link_loss_s: float | None = Field(default=None, ge=1, le=600, description="a kinematic drone lands after it")
    decisions: DecisionSettings = DecisionSettings()
    questions: Wording | None = Field(default=None, description="a file of changes to what the model is asked")
    jev: JevSettings = JevSettings()
    advice: AdviceSettings = AdviceSettings()
    thresholds: RuleSettings = RuleSettings()
    bounds: Bounds = Bounds()
    faults: Faults = Faults()
    px4: Px4Settings = Px4Settings()

    @property
    def link_kind(self) -> LinkKind:
        return link_kind(self.link)

    @property
    def waypoints_are_zones(self) -> bool:
        """Where a scenario does not say. Nobody has looked at the real ground beneath a waypoint."""
        return not self.link_kind.is_real if self.land_at_waypoints is None else self.land_at_waypoints

    @field_validator("speed", mode="before")
    @classmethod
    def _names_both_forms(cls, speed: object) -> object:
        """Left to pydantic, a refusal would speak only of numbers."""
        if isinstance(speed, str) and speed != "max":
            try:
                return float(speed)
            except ValueError:
                raise ValueError(f"should be a multiple of real time such as 2, or max, not {speed[:60]!r}") from None
        return speed

    @model_validator(mode="after")
    def _fit_the_link(self) -> Self:
        if not self.link_kind.is_kinematic and self.faults != Faults():
            raise ValueError("faults are simulated only by the kinematic link; remove them or the link")
        if self.faults.loss == 1 and self.bounds.loss is None:
            fix = "choose less than 1, or declare what the backstop is to expect with bounds.loss"
            raise MisplacedError(("faults", "loss"), f"no bound on silence follows from losing every message; {fix}")
        if self.link_kind.is_real and self.backstop != "authority":
            raise ValueError("real vehicles fly only under the authority backstop")
        if self.link_kind.is_real and self.model in ("random", "hostile"):
            raise ValueError(f"the {self.model} model is for simulation only")
        if self.adviser != "off" and self.model == "none":
            raise ValueError("an adviser needs a model to advise; choose one, or switch the adviser off")
        return self


def load_settings(config: Path | None = None, overrides: Mapping[str, Any] | None = None) -> Settings:
    """The defaults, under a settings file, under overrides with dotted keys such as `decisions.deadline_s`."""
    if config is None:
        return override(Settings(), overrides or {})
    document = Document.read(config)
    if isinstance(document.data, dict):
        document.data = with_paths_from(config.parent, document.data)
    return override(document.validate(Settings), overrides or {})


def with_paths_from(folder: Path, written: Mapping[str, Any]) -> dict[str, Any]:
    """Settings that a file in this folder gives: the files that they name lie relative to it."""
    paths = {key: written.get(key) for key in ("questions", "model") if isinstance(written.get(key), str)}
    if "model" in paths and not is_folder_name(written["model"]):
        del paths["model"]
    return {**written, **{key: str((folder / user_path(written[key])).absolute()) for key in paths}}


def override(settings: Settings, overrides: Mapping[str, Any], *, recorded: bool = False) -> Settings:
    """If `settings` are a `recorded` run's, only the overrides are held to today's ranges."""
    if recorded:
        override(Settings(), overrides)
    data = settings.model_dump(exclude_unset=True)
    for key, value in overrides.items():
        *groups, name = key.split(".")
        group = data
        for step in groups:
            group = group.setdefault(step, {})
            if not isinstance(group, dict):
                raise InputError(f"settings: {key}: '{step}' has no settings inside it")
        group[name] = group[name] | value if isinstance(value, dict) and isinstance(group.get(name), dict) else value
    return validate(Settings, data, "settings", recorded=recorded)


def refuse_repeated_keys(overrides: dict[str, Any]) -> dict[str, Any]:
    """`a.b: 1` beside `a: {b: 2}` gives one setting twice, which YAML cannot see."""
    for key, count in Counter(_dotted_keys(overrides)).items():
        if count > 1:
            raise ValueError(f"{key} is given twice; remove one")
    return overrides


def _dotted_keys(nested: Mapping[str, Any]) -> Iterator[str]:
    for key, value in nested.items():
        yield from (f"{key}.{inner}" for inner in _dotted_keys(value)) if isinstance(value, dict) else (key,)


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """`KEY=VALUE` as typed after `--set`; the value is YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write KEY=VALUE, such as decisions.deadline_s=2")
        overrides[key.strip()] = Document(value, f"--set {key}").data
    return overrides
