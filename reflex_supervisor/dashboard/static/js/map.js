// Draws the fleet from above.

import { drawContacts } from "./contacts.js";
import { circle, colour, label, line, polygon, reserve, shortened } from "./paint.js";
import { drawJobs } from "./jobs.js";
import { drawScaleBar, drawSite, nameSite, symbolSize } from "./site.js";
import { drawSteps, nameSteps } from "./steps.js";
import { droneSymbol, obstruction, toneOf, volumeLook, waitArrow } from "./symbols.js";
import { fixed } from "./words.js";

// Drones in view. Beyond the second number, only those that need attention are labelled.
const FULL_LABELS = 30;
const NAMES_ONLY = 60;
const HARM = {
  collision: "Collision",
  separation_loss: "Separation lost",
  flat_battery: "Flat battery",
  ground_strike: "Ground strike",
  forbidden_landing: "Forbidden landing",
  contact_collision: "Hit by a contact",
};
const HARM_SHOWN_S = 10;
const TRAIL_GAP_M = 60; // a trail that ends farther from its drone belongs to another moment

const legOf = (scenario, plan) => [-1, 0].map((end) => scenario.map.waypoints[plan.mission[plan.corridor.leg + end]]);

const climbSign = ({ climb }) => (Math.abs(climb) < 1 ? "" : climb > 0 ? "↑" : "↓");

function drawRoute(pen, at, scenario, plan) {
  drawSteps(pen, at, scenario, plan);
  for (const detour of plan.corridor?.alternates ?? []) {
    const [entry, exit] = legOf(scenario, plan);
    line(pen, [entry, ...detour, exit].map(at), { stroke: `${colour.ink}55`, dash: [1, 4] });
  }
}

/** Returns where it was drawn. */
function drawObstruction(pen, at, scenario, drone, size) {
  const plan = scenario.drones[drone.index];
  if (!plan.corridor?.obstruction) return null;
  const [entry, exit] = legOf(scenario, plan);
  const pixel = at([0, 1].map((axis) => entry[axis] + 0.35 * (exit[axis] - entry[axis])));
  obstruction(pen, pixel, Math.atan2(exit[1] - entry[1], exit[0] - entry[0]), drone.readsBlocked, size);
  return pixel;
}

function drawTrail(pen, at, flat, drone, selected) {
  const points = [];
  for (let index = 0; index < flat.length; index += 2)
    points.push(flat[index] === null ? null : [flat[index], flat[index + 1]]);
  const last = points.at(-1);
  if (last && Math.hypot(last[0] - drone.x, last[1] - drone.y) < TRAIL_GAP_M) points.push([drone.x, drone.y]);
  line(
    pen,
    points.map((point) => point && at(point)),
    { stroke: colour.blue + (selected ? "dd" : "77"), width: selected ? 2.5 : 1.6 },
  );
}

/** A crashed drone is taken off the map at once, so mark where it happened. */
function drawHarm(pen, at, details, timeS) {
  for (const { kind, time_s: happenedS, detail } of details?.news ?? []) {
    if (!(kind in HARM) || happenedS > timeS || timeS - happenedS > HARM_SHOWN_S) continue;
    const pixel = at([detail.x, detail.y]);
    circle(pen, pixel, 16, { fill: `${colour.red}22`, stroke: colour.red, dash: [3, 3] });
    label(pen, [[HARM[kind], { fill: colour.red, weight: 700 }]], pixel, 18);
  }
}

function nameDrones(pen, inView, places, selected, size) {
  const rank = ({ drone }) =>
    drone.index === selected ? 0 : drone.waiting || drone.tone === "bad" ? 1 : drone.airborne ? 2 : 3;
  const lowestRank = inView.length <= FULL_LABELS ? 3 : inView.length <= NAMES_ONLY ? 2 : 1;
  const named = inView.filter((entry) => rank(entry) <= lowestRank).sort((a, b) => rank(a) - rank(b));
  for (const { drone, pixel } of named.slice(0, NAMES_ONLY)) {
    const own = drone.index === selected;
    const awaited = drone.waiting && drone.blocker !== null ? ` → ${shortened(places[drone.blocker].name)}` : "";
    const name = [
      shortened(drone.name) + awaited,
      { fill: drone.tone === "muted" ? colour.ink : toneOf(drone), size: 11, weight: 700 },
    ];
    const height = drone.airborne ? `${fixed(drone.z)} m${climbSign(drone)} · ` : "";
    const figures = [`${height}${fixed(drone.battery)}%`, { fill: drone.low ? colour.red : colour.muted }];
    const gap = own ? 16 : 11 * size;
    const hasRoom = (own || lowestRank === 3) && label(pen, [name, figures], pixel, gap);
    if (!hasRoom) label(pen, [name], pixel, gap, own);
  }
}

/** `places` are the drones as they glide between two frames. */
export function drawMap(pen, camera, places, { run: { scenario, names }, ground, frame, details, focus }) {
  const [at, size, selected] = [camera.projection(), symbolSize(camera, scenario), focus.drone];
  const pixels = places.map((drone) => at([drone.x, drone.y]));
  pen.globalAlpha = size < 1 ? 0.5 : 1; // a crowded site steps back behind its drones
  const timeS = frame?.FleetState?.at_s ?? 0;
  drawSite(pen, camera, scenario, ground, timeS);
  drawJobs(pen, camera, scenario, details, timeS);
  const bars = places.map((drone) => drawObstruction(pen, at, scenario, drone, size));
  pen.globalAlpha = 1;
  drawContacts(pen, camera, frame?.FleetState?.contacts, names.ContactKind);
  drawRoute(pen, at, scenario, scenario.drones[selected]);
  for (const drone of places) {
    const own = drone.index === selected;
    if (drone.volume && (drone.airborne || own)) polygon(pen, drone.volume.corners.map(at), volumeLook(drone, own));
    drawTrail(pen, at, details?.trails[drone.index] ?? [], drone, own);
  }
  for (const bar of bars) if (bar && places.length <= FULL_LABELS) reserve(pen, bar, 5);
  for (const drone of places)
    if (drone.blocker !== null) waitArrow(pen, pixels[drone.index], pixels[drone.blocker], drone.waiting, 9 * size);
  const inView = places
    .map((drone) => ({ drone, pixel: pixels[drone.index] }))
    .filter(({ drone, pixel }) => drone.located && camera.sees(pixel, 10));
  for (const { drone, pixel } of inView.toSorted((a, b) => a.drone.z - b.drone.z)) {
    droneSymbol(pen, pixel, drone, drone.waiting ? 1 : Math.max(size, 0.75));
    reserve(pen, pixel, 7 * size);
  }
  if (pixels[selected]) circle(pen, pixels[selected], 13, { stroke: colour.ink, width: 1.5 });
  nameDrones(pen, inView, places, selected, size);
  drawHarm(pen, at, details, frame?.FleetState?.at_s);
  if (bars[selected]) {
    const { name, corridor } = scenario.drones[selected];
    label(pen, [[`${shortened(name)}: ${corridor.obstruction.kind}`, { fill: colour.red }]], bars[selected], 9);
  }
  nameSteps(pen, at, scenario, scenario.drones[selected]);
  nameSite(pen, camera, scenario, timeS);
  drawScaleBar(pen, camera);
}
