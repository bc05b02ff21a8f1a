// Turns a frame's columns into drones, and says what each is doing.

import { stepText } from "./steps.js";
import { capital, causeText, words } from "./words.js";

const STILL_MPS = 1;
const LOW_BATTERY = 20;
const GRANT = ["verb", "mode", "x", "y", "z", "speed"];
const REACH = ["east", "north_east", "north", "north_west", "west", "south_west", "south", "south_east"];
const GOAL_TASK = -2;
const ON_A_GOAL = { MISSION: "Flying a goal", HOLD: "Hovering" };
const ORDERED = { HOLD: "hold", RETURN_HOME: "return", LAND: "landing", AUTOPILOT_RETURN: "autopilot return" };
const MODES = {
  IDLE: "On the ground",
  TAKEOFF: "Taking off",
  MISSION: "On its mission",
  HOLD: "Holding",
  RETURN_HOME: "Returning home",
  DIVERT: "Diverting to land",
};

/** Commands this far behind the fleet's state say nothing about it. */
export const isBehind = (other, state) => !other || state.at_s - other.at_s > 2;

export function readDrones(run, { FleetState: state, Commands, Outlines }, orders = []) {
  if (!state) return [];
  const { names, scenario } = run;
  const commands = isBehind(Commands, state) ? null : Commands;
  const outlines = isBehind(Outlines, state) ? null : Outlines;
  return scenario.drones.map(({ name, pad }, index) => {
    const located = state.time_s[index] >= 0;
    const [vx, vy] = [state.vx[index], state.vy[index]];
    const cause = names.Cause[commands?.cause[index] ?? 0];
    const drone = {
      index,
      name,
      located,
      x: located ? state.x[index] : pad[0],
      y: located ? state.y[index] : pad[1],
      z: state.z[index],
      speed: Math.hypot(vx, vy),
      heading: Math.atan2(vy, vx),
      climb: state.vz[index],
      battery: state.battery[index] < 0 ? null : state.battery[index],
      airborne: state.airborne[index] > 0,
      piloted: state.piloted[index] > 0,
      mode: names.Mode[state.mode[index]],
      silentS: state.at_s - state.time_s[index],
      readsBlocked: state.readings[index] % 2 === 1,
      standing: commands && names.Standing[commands.standing[index]],
      cause,
      grant: commands && Object.fromEntries(GRANT.map((column) => [column, commands[column][index]])),
      blocker: cause !== "NONE" && commands.blocker[index] >= 0 ? commands.blocker[index] : null,
      volume: outlines && readVolume(outlines, index),
    };
    drone.moving = drone.speed >= STILL_MPS;
    drone.waiting = ["TRAFFIC", "GROUND_TAKEN"].includes(cause) && !drone.moving && Math.abs(drone.climb) < STILL_MPS;
    drone.stale = drone.mode !== "CRASHED" && drone.silentS > run.stale_s + 0.05;
    drone.low = drone.battery !== null && drone.battery < LOW_BATTERY;
    [drone.status, drone.tone] = describe(drone, scenario.drones[drone.blocker]?.name, names, orders);
    const step = drone.mode === "MISSION" && !state.task[index] && stepText(scenario, scenario.drones[index], state.step[index]);
    if (state.task[index] === GOAL_TASK && drone.tone === "muted") drone.status = ON_A_GOAL[drone.mode] ?? drone.status;
    if (step && drone.tone === "muted") drone.status = capital(step);
    return drone;
  });
}

/** Whose order stands: the newest that could have brought the drone to it. */
function giver({ name, standing }, orders) {
  const kinds = [standing.toLowerCase(), standing === "HOLD" && "takeoff"];
  const order = orders.find(({ kind, drone }) => kinds.includes(kind) && (drone ?? name) === name);
  return order?.agent ? "agent" : "operator";
}

/** What the drone does, which may not yet, or not at all, be what it was told. */
function underOrder(drone, verb, order) {
  const { standing, moving, climb, airborne } = drone;
  if (!airborne) return `On the ground: ${order}`;
  if (verb === "LAND") return standing === "HOLD" ? `Landing despite ${order}` : `Descending: ${order}`;
  if (standing === "HOLD" && moving) return `Braking for ${order}`;
  if (standing === "HOLD") return Math.abs(climb) < STILL_MPS ? capital(order) : `Levelling off for ${order}`;
  if (standing === "LAND") return `Preparing: ${order}`;
  const underWay = standing === "RETURN_HOME" ? moving || Math.abs(climb) >= STILL_MPS : verb === "AUTOPILOT_RETURN";
  return `${underWay ? "Flying home" : "Waiting"}: ${order}`;
}

function describe(drone, blocker, names, orders) {
  const { mode, cause, standing } = drone;
  const doing = MODES[mode] ?? words(mode);
  if (mode === "CRASHED") return ["✕ Crashed", "bad"];
  if (drone.stale) return [drone.located ? `? No telemetry for ${drone.silentS.toFixed(0)} s` : "? No position", "bad"];
  if (drone.piloted) return [causeText("PILOTED"), "warn"];
  if (cause === "REBUILDING") return drone.airborne ? ["Stopped: backstop restarting", "warn"] : [causeText(cause), "muted"];
  if (cause !== "NONE" && cause !== "OPERATOR") return [causeText(cause, blocker, drone.waiting), "warn"];
  if (standing in ORDERED)
    return [underOrder(drone, names.Verb[drone.grant.verb], `${giver(drone, orders)} ${ORDERED[standing]}`), "warn"];
  return [standing === "STANDBY" && !drone.airborne ? "Standing by" : doing, "muted"];
}

/** The corners lie where the bounding lines of neighbouring compass points cross. */
function readVolume(outlines, index) {
  const [bottom, top] = [outlines.bottom[index], outlines.top[index]];
  if (top <= bottom) return null;
  const reach = REACH.map((name) => outlines[name][index]);
  const corners = reach.map((along, side) => {
    const across = Math.SQRT2 * reach[(side + 1) % 8] - along;
    const [cos, sin] = [Math.cos((side * Math.PI) / 4), Math.sin((side * Math.PI) / 4)];
    return [along * cos - across * sin, along * sin + across * cos];
  });
  return { bottom, top, west: -reach[4], east: reach[0], corners };
}
