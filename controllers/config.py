"""Settings of the layered controller. All but those in `control` can change while it runs."""

from typing import Self

from pydantic import model_validator

from ..core.schema import Table, setting


class ControlConfig(Table):
    rate_hz: int = setting(120, "Hz", "control ticks a second", 25, 1000)


class EstimationConfig(Table):
    force_filter_s: float = setting(0.01, "s", "time constant of the filter on foot forces", 0, 0.5)
    com_filter_s: float = setting(
        1.5, "s", "time constant of the COM's correction from foot forces", 0.05, 60
    )
    contact_share: float = setting(
        0.04, "", "share of the robot's weight at which a foot touches", 0.005, 0.2
    )


class BehaviourConfig(Table):
    align_speed_rad_s: float = setting(0.3, "rad/s", "joint speed of the first move after power-on", 0.01, 2)
    rise_s: float = setting(3.0, "s", "time to stand up or lie down", 0.5, 30)
    ramp_s: float = setting(0.7, "s", "time to reach the top speed", 0.05, 30)


class GaitConfig(Table):
    period_s: float = setting(6.0, "s", "time for all four legs to step once", 0.2, 60)
    duty: float = setting(0.92, "", "share of the period that a foot stands", 0.76, 0.98)
    height_m: float = setting(0.44, "m", "of the root link above the foot centres", 0.02, 3)
    clearance_m: float = setting(0.05, "m", "how high a swinging foot is lifted", 0.001, 1)
    max_stride_x_m: float = setting(0.36, "m", "farthest fore-aft travel of a standing foot", 0.005, 3)
    max_stride_y_m: float = setting(0.2, "m", "farthest sideways travel of a standing foot", 0.005, 3)
    coupling: float = setting(2.0, "", "pull of the leg oscillators towards their phase offsets", 0, 10)

    @property
    def stance_s(self) -> float:
        return self.period_s * self.duty

    @property
    def swing_s(self) -> float:
        return self.period_s * (1 - self.duty)


class PostureConfig(Table):
    max_shift_x_m: float = setting(0.12, "m", "farthest fore-aft shift of the body", 0.001, 1)
    max_shift_y_m: float = setting(0.12, "m", "farthest sideways shift of the body", 0.001, 1)
    max_increment_m: float = setting(0.08, "m", "largest change of the shift in one decision", 0.001, 1)
    decision_s: float = setting(0.125, "s", "time between decisions of the actor", 0.04, 5)
    settle_s: float = setting(0.3, "s", "no decisions this long before a lift-off that is safe", 0, 5)
    acceleration_x_m_s2: float = setting(2.0, "m/s^2", "largest fore-aft acceleration of the shift", 0.01, 10)
    acceleration_y_m_s2: float = setting(0.9, "m/s^2", "largest sideways acceleration of the shift", 0.01, 10)
    smoothing_s: float = setting(0.08, "s", "time constant that rounds the shift's path", 0, 2)
    edge_guard_m: float = setting(0.055, "m", "room left to the four feet's edges while a shift brakes", 0, 1)
    attitude_gain_hz: float = setting(1.0, "1/s", "how fast the IMU corrects the planned ground", 0, 10)
    slope_following: float = setting(1.0, "", "0 keeps the body level, 1 parallel to the ground", 0, 1)
    spine_shift: float = setting(0.15, "", "share of a sideways shift made by bending the trunk", 0, 0.5)
    spine_turn: float = setting(
        0.2, "", "bend of each half of the trunk per angle turned in a stance", 0, 0.5
    )
    spine_twist: float = setting(0.3, "", "share of uneven footing that the trunk takes up", 0, 1)


class ReflexConfig(Table):
    safe_margin_m: float = setting(0.045, "m", "a lift-off is held until the margin is this large", 0, 1)
    abandon_s: float = setting(3.0, "s", "a lift-off that is held this long is skipped", 0.1, 60)
    search_speed_m_s: float = setting(0.08, "m/s", "how fast a late foot feels for the ground", 0.001, 2)
    search_depth_m: float = setting(0.08, "m", "how far a late foot feels for the ground", 0, 1)


class SafetyConfig(Table):
    max_tilt_deg: float = setting(30.0, "deg", "tilt from the vertical that stops the robot", 1, 80)
    max_tracking_error_rad: float = setting(
        0.35, "rad", "gap between target and encoder that stops it", 0.01, 3
    )
    max_start_error_rad: float = setting(
        0.06, "rad", "no power while a joint is this far outside its limits", 0.001, 1
    )
    stale_s: float = setting(0.06, "s", "age of old or unchanging readings that stops it", 0.01, 2)
    hold_s: float = setting(1.0, "s", "after a stop, time before it lies down", 0.1, 30)
    speed_share: float = setting(0.95, "", "share of each joint's speed limit that targets may use", 0.05, 1)
    limit_gap_rad: float = setting(
        0.02, "rad", "planned angles stay this far inside the position limits", 0, 0.2
    )


class ControllerConfig(Table):
    control: ControlConfig = ControlConfig()
    estimation: EstimationConfig = EstimationConfig()
    behaviour: BehaviourConfig = BehaviourConfig()
    gait: GaitConfig = GaitConfig()
    posture: PostureConfig = PostureConfig()
    reflexes: ReflexConfig = ReflexConfig()
    safety: SafetyConfig = SafetyConfig()

    @model_validator(mode="after")
    def _ticks_resolve_the_timing(self) -> Self:
        for what, seconds, ticks in (
            ("a swing, gait.period_s * (1 - gait.duty),", self.gait.swing_s, 4),
            ("posture.decision_s", self.posture.decision_s, 2),
            ("safety.stale_s", self.safety.stale_s, 2),
        ):
            if seconds * self.control.rate_hz < ticks:
                raise ValueError(
                    f"{what} is {seconds:.3g} s, but must last at least {ticks} control ticks "
                    f"({ticks / self.control.rate_hz:.3g} s at control.rate_hz = {self.control.rate_hz})"
                )
        return self


class Velocity(Table):
    vx: float = setting(0.045, "m/s", "forward speed", -5, 5)
    vy: float = setting(0.0, "m/s", "speed to the left", -5, 5)
    yaw_rate: float = setting(0.0, "rad/s", "turning rate, positive to the left", -5, 5)
