// Sends the selected drone to a place on the map, and shows where planners are sending the others.

import { explain, post } from "./api.js";
import { byId, setText, toast } from "./dom.js";
import { confirmed } from "./orders.js";
import { circle, colour, line } from "./paint.js";
import { mayCommand } from "./presses.js";
import { on, store } from "./store.js";

const CONTROL = "goal";
const LOOKS = { waiting: "warn", cut_short: "warn", stale: "warn" };

let aimed = null; // the drone that the next click on the map sends

const selectedName = ({ run, focus } = store) => run.scenario.drones[focus.drone].name;
const selectedGoal = (known = store) => known.details?.goals[selectedName(known)];
const takesGoals = (known = store) => selectedGoal(known)?.takes_goals ?? !known.run.real;

function aim(drone) {
  aimed = drone;
  byId("goal-aim").ariaPressed = drone !== null;
  byId("map").classList.toggle("aiming", drone !== null);
}

async function send(title, wish) {
  toast(`${title}: pending…`, "pending");
  try {
    toast((await post(CONTROL, wish)).message);
  } catch (error) {
    toast(`${title} failed: ${explain(error)}`, "bad");
  }
}

/** Returns whether the click on the map was for a goal. */
export function sendTo(place) {
  const [drone, height] = [aimed, byId("goal-height")];
  if (drone === null) return false;
  if (!height.reportValidity()) return true;
  aim(null);
  const [x, y] = place.map((metres) => Math.round(10 * metres) / 10);
  send(`Goal for ${drone}`, { drone, x, y, z: height.value === "" ? null : height.valueAsNumber });
  return true;
}

async function allowOrForbid() {
  const [drone, allows] = [selectedName(), !takesGoals()];
  const warning = "Any node in the ROS domain may then steer this real vehicle, until it lands.";
  if (allows && store.run.real && !(await confirmed({ name: "Allow goals" }, drone, warning, []))) return;
  send(`${allows ? "Allowing" : "Forbidding"} goals for ${drone}`, { drone, kind: allows ? "allow_goals" : "forbid_goals" });
}

function show(known) {
  if (!known.run) return;
  const [goal, usable] = [selectedGoal(known), mayCommand(known)];
  byId("goal-controls").hidden = !known.run.controls.includes(CONTROL);
  byId("goal-aim").disabled = !usable || !takesGoals(known);
  byId("goal-cancel").disabled = !usable || !goal?.in_force;
  byId("goal-allow").disabled = !usable;
  setText(byId("goal-cancel"), known.run.scenario.drones[known.focus.drone].external ? "Cancel goal" : "Hand back");
  setText(byId("goal-allow"), takesGoals(known) ? "Forbid goals" : "Allow goals");
  setText(byId("goal-status"), goal?.kind ? `Goal from ${goal.source}: ${goal.message}` : "");
  byId("goal-status").className = LOOKS[goal?.state] ?? "";
  byId("goal-status").hidden = !goal?.kind;
  if (aimed !== null && (aimed !== selectedName(known) || byId("goal-aim").disabled)) aim(null);
}

export function drawGoals(pen, camera, places, { details }) {
  const at = camera.projection();
  for (const drone of places) {
    const goal = details?.goals[drone.name];
    if (!goal?.in_force || !goal.target) continue;
    if (goal.kind === "pose") line(pen, [[drone.x, drone.y], goal.target].map(at), { stroke: `${colour.blue}88`, dash: [2, 4] });
    circle(pen, at(goal.target), 7, { stroke: colour.blue, width: 2 });
    circle(pen, at(goal.target), 1.5, { fill: colour.blue });
  }
}

export function mountGoals() {
  on("run frame details focus failure", show);
  byId("goal-aim").onclick = () => aim(aimed === null ? selectedName() : null);
  byId("goal-cancel").onclick = () => send(`Cancelling the goal of ${selectedName()}`, { drone: selectedName(), kind: "cancel_goal" });
  byId("goal-allow").onclick = allowOrForbid;
  addEventListener("keydown", ({ key }) => key === "Escape" && aim(null));
}
