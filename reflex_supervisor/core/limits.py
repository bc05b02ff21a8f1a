"""What a vehicle can do. The kinematic profiles are here; the PX4 link reads each vehicle's own."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from reflex_supervisor.core.input_files import Strict


class VehicleLimits(Strict):
    """From speed v a vehicle stops within v² / (2 x acceleration) + lag_s x v."""

    speed: PositiveFloat
    acceleration: PositiveFloat
    climb: PositiveFloat
    descent: PositiveFloat
    lag_s: NonNegativeFloat = 0
    vertical_lag_s: NonNegativeFloat = Field(default=0, description="it levels off within this x its vertical speed")
    takeoff_s: NonNegativeFloat = Field(default=0, description="what a takeoff takes beyond height / climb")
    landing_s: NonNegativeFloat = Field(default=0, description="what a landing takes beyond height / descent")
    tracking_m: NonNegativeFloat = Field(default=0.25, description="how far it strays from the hull of its targets")
    vertical_tracking_m: NonNegativeFloat = 0.1
    return_height_m: float = Field(default=30, description="the autopilot's own return climbs to this z")
    link_loss_s: PositiveFloat = Field(default=10, description="with no link for this long, it stops and lands")
    failsafe_hold_s: NonNegativeFloat = Field(default=0, description="how long it hovers before that landing")
    confirming_s: NonNegativeFloat = Field(default=0, description="how late its link may confirm, beyond the delays")
    empty_battery: float = Field(default=0, ge=0, lt=100, description="the level that it must be down by")


PROFILES = {
    "ideal": VehicleLimits(speed=15, acceleration=4, climb=4, descent=3),
    # Fitted to what PX4 achieves in SIH when set to the ideal limits; docs/analysis.md has the comparison.
    "px4": VehicleLimits(
        speed=14.1,
        acceleration=3.3,
        climb=4,
        descent=3,
        lag_s=0.42,
        vertical_lag_s=1.5,
        takeoff_s=1.7,
        landing_s=5.2,
        tracking_m=3,
        vertical_tracking_m=0.85,
    ),
}
