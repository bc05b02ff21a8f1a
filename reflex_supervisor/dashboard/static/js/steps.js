// A mission's steps: where each ends, what is done there, and which one a drone is flying.

import { circle, colour, label, line } from "./paint.js";

const MOST_NOTES = 40;
const PAYLOADS = [
  [/CAM|IMAGE|VIDEO|TRIGGER|SURVEY/, "camera"],
  [/GIMBAL|MOUNT|ROI/, "gimbal"],
  [/GRIPPER/, "gripper"],
];
const filledIn = new WeakMap(); // by mission, which may hold thousands

/** Each with its point, its speed and whether its line is kept. A step may be only a waypoint's name. */
export function stepsOf({ map }, work) {
  if (filledIn.has(work)) return filledIn.get(work);
  let point = work.pad;
  const steps = work.mission.map((given) => {
    const step = typeof given === "string" ? { to: given } : given;
    point = (typeof step.to === "string" ? map.waypoints[step.to] : step.to) ?? point;
    return { do: [], ...step, point, speed: step.speed ?? work.speed, kept: step.keep_line ?? work.keep_lines };
  });
  filledIn.set(work, steps);
  return steps;
}

const deeds = (step) => [
  step.land && "land",
  ...new Set(step.do.map(({ command }) => PAYLOADS.find(([pattern]) => pattern.test(command))?.[1] ?? "payload")),
  step.wait_s > 0 && `wait ${step.wait_s} s`,
];

/** Nothing for a mission of plain waypoints. `reached` counts the steps behind it. */
export function stepText(scenario, work, reached) {
  const step = stepsOf(scenario, work)[reached];
  if (!step || work.mission.every((given) => typeof given === "string")) return "";
  const parts = [`step ${reached + 1} of ${work.mission.length}`, step.speed && `${step.speed} m/s`, ...deeds(step)];
  return parts.filter(Boolean).join(", ");
}

/** Kept lines are solid, and the others dashed. */
export function drawSteps(pen, at, scenario, work) {
  const steps = stepsOf(scenario, work);
  const lapStart = work.repeat_from ? [steps[work.repeat_from - 1]] : [];
  const legs = [...steps, ...lapStart].map((step, index) => [steps[index - 1]?.point ?? work.pad, step]);
  for (const kept of [true, false]) {
    const own = legs.filter(([, step], index) => Boolean(step.kept && index) === kept);
    const points = own.flatMap(([start, step]) => [at(start), at(step.point), null]);
    line(pen, points, { stroke: `${colour.ink}66`, dash: kept ? [] : [6, 3] });
  }
}

export function nameSteps(pen, at, scenario, work) {
  const noted = stepsOf(scenario, work).filter((step) => deeds(step).some(Boolean));
  for (const step of noted.slice(0, MOST_NOTES)) {
    circle(pen, at(step.point), 2.5, { fill: colour.ink });
    label(pen, [[deeds(step).filter(Boolean).join(", "), { fill: colour.muted }]], at(step.point), 8);
  }
}
