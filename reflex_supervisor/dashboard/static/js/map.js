// Draws the fleet from above.

import { circle, colour, label, line, polygon, reserve, shortened } from "./paint.js";
import { drawScaleBar, drawSite, nameSite, symbolSize } from "./site.js";
import { droneSymbol, obstruction, toneOf, volumeLook, waitArrow } from "./symbols.js";
import { fixed } from "./words.js";

const FULL_LABELS = 30; // with more drones in view, most get only their name
const MOST_LABELS = 150;
const TRAIL_GAP_M = 60; // a trail that ends farther from its drone belongs to another moment

const legOf = (scenario, plan) => [-1, 0].map((end) => scenario.map.waypoints[plan.mission[plan.corridor.leg + end]]);

function drawRoute(pen, at, scenario, plan) {
  const route = [plan.pad, ...plan.mission.map((name) => scenario.map.waypoints[name])];
  line(pen, route.map(at), { stroke: `${colour.ink}55`, width: 1.2 });
  for (const detour of plan.corridor?.alternates ?? []) {
    const [entry, exit] = legOf(scenario, plan);
    line(pen, [entry, ...detour, exit].map(at), { stroke: `${colour.ink}55`, dash: [2, 4] });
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
  for (let index = 0; index < flat.length; index += 2) points.push(flat[index] === null ? null : [flat[index], flat[index + 1]]);
  const last = points.at(-1);
  if (last && Math.hypot(last[0] - drone.x, last[1] - drone.y) < TRAIL_GAP_M) points.push([drone.x, drone.y]);
  line(pen, points.map((point) => point && at(point)), { stroke: colour.blue + (selected ? "cc" : "55"), width: selected ? 2 : 1.3 });
}

function nameDrones(pen, inView, selected, size) {
  const rank = ({ drone }) => (drone.index === selected ? 0 : drone.waiting || drone.tone === "bad" ? 1 : drone.airborne ? 2 : 3);
  for (const entry of inView.toSorted((a, b) => rank(a) - rank(b)).slice(0, MOST_LABELS)) {
    const { drone, pixel } = entry;
    const roomy = inView.length <= FULL_LABELS || drone.index === selected;
    const name = [shortened(drone.name), { fill: drone.tone === "muted" ? colour.ink : toneOf(drone), size: roomy ? 11 : 10, weight: roomy ? 700 : 400 }];
    const figures = [`${drone.airborne ? `${fixed(drone.z)} m · ` : ""}${fixed(drone.battery)}%`, { fill: drone.low ? colour.red : colour.muted }];
    const gap = drone.index === selected ? 16 : 11 * size;
    if (roomy && label(pen, [name, figures], pixel, gap)) continue;
    if (roomy || (drone.airborne && inView.length <= MOST_LABELS) || rank(entry) < 2) label(pen, [name], pixel, gap, rank(entry) === 0);
  }
}

/** `places` are the drones as they glide between two frames. */
export function drawMap(pen, camera, places, { run: { scenario }, details, focus }) {
  const [at, size, selected] = [camera.projection(), symbolSize(camera, scenario), focus.drone];
  const pixels = places.map((drone) => at([drone.x, drone.y]));
  drawSite(pen, camera, scenario);
  drawRoute(pen, at, scenario, scenario.drones[selected]);
  const bars = places.map((drone) => drawObstruction(pen, at, scenario, drone, size));
  for (const drone of places) {
    const own = drone.index === selected;
    if (drone.volume && (drone.airborne || own)) polygon(pen, drone.volume.corners.map(at), volumeLook(drone, own));
    drawTrail(pen, at, details?.trails[drone.index] ?? [], drone, own);
  }
  for (const drone of places) if (drone.blocker !== null) waitArrow(pen, pixels[drone.index], pixels[drone.blocker], drone.waiting, 9 * size);
  const inView = places.map((drone) => ({ drone, pixel: pixels[drone.index] })).filter(({ drone, pixel }) => drone.located && camera.sees(pixel, 10));
  for (const { drone, pixel } of inView.toSorted((a, b) => a.drone.z - b.drone.z)) {
    droneSymbol(pen, pixel, drone, size);
    reserve(pen, pixel, 7 * size);
  }
  if (pixels[selected]) circle(pen, pixels[selected], 13, { stroke: colour.ink, width: 1.5 });
  nameDrones(pen, inView, selected, size);
  if (bars[selected]) {
    const { name, corridor } = scenario.drones[selected];
    label(pen, [[`${shortened(name)}: ${corridor.obstruction.kind}`, { fill: colour.red }]], bars[selected], 9);
  }
  nameSite(pen, camera, scenario);
  drawScaleBar(pen, camera);
}
