// Draws what does not move: grid, ground, wind, fence, waypoints, pads and sites.

import { drawCover, drawRelief, drawShape, nameObstacles } from "./ground.js";
import { isOn } from "./jobs.js";
import { box, circle, colour, label, line, reserve, shortened, text } from "./paint.js";
import { LOOKS, landingSite, pad, waypoint } from "./symbols.js";

const CROWD = 20; // drones
const WAYPOINT_RADIUS_M = 3;
const NAMED_ABOVE_PX_PER_M = 0.7;

/** Symbols shrink on a map too crowded for them. */
export const symbolSize = (camera, scenario) =>
  scenario.drones.length > CROWD ? Math.min(Math.max(camera.scale, 0.6), 1) : 1;

/** Where the steps of a drone's or a job's mission lead. */
export const placesOf = (map, { mission }) =>
  mission
    .map((step) => (typeof step === "string" ? step : step.to))
    .filter(Boolean)
    .map((to) => (typeof to === "string" ? map.waypoints[to] : to));

/** The missions' last places, where reaching them takes only an area. */
export const destinations = ({ map, drones }) =>
  map.arrival_radius > WAYPOINT_RADIUS_M ? [...new Set(drones.flatMap((drone) => placesOf(map, drone).slice(-1)))] : [];

const blowing = (map, timeS) => map.wind_zones.filter((zone) => isOn(zone, timeS));

function gridStep(scale) {
  const decade = 10 ** Math.floor(Math.log10(50 / scale));
  return decade * [1, 2, 5, 10].find((multiple) => decade * multiple * scale >= 50);
}

function drawGrid(pen, camera, at) {
  const step = gridStep(camera.scale);
  const [[west, north], [east, south]] = [camera.toMetres([0, 0]), camera.toMetres(camera.size)];
  const look = { stroke: colour.ground };
  for (let x = Math.ceil(west / step) * step; x < east; x += step) line(pen, [at([x, south]), at([x, north])], look);
  for (let y = Math.ceil(south / step) * step; y < north; y += step) line(pen, [at([west, y]), at([east, y])], look);
}

export function drawScaleBar(pen, camera) {
  const step = gridStep(camera.scale);
  const [right, y] = [12 + step * camera.scale, pen.height - 10];
  line(
    pen,
    [
      [12, y - 4],
      [12, y],
      [right, y],
      [right, y - 4],
    ],
    { stroke: colour.muted },
  );
  text(pen, `${Number(step.toPrecision(1))} m`, [(12 + right) / 2, y - 8], { align: "center" });
  text(pen, "N ↑", [pen.width - 10, y - 2], { align: "right" });
}

export function drawSite(pen, camera, scenario, ground, timeS) {
  const [{ map, drones }, at, size] = [scenario, camera.projection(), symbolSize(camera, scenario)];
  drawGrid(pen, camera, at);
  if (ground) drawRelief(pen, camera, ground);
  drawCover(pen, camera, map);
  for (const { corners } of blowing(map, timeS)) box(pen, ...corners.map(at), LOOKS.wind);
  for (const [shapes, fill] of [[map.fence?.inclusions], [map.fence?.exclusions, `${colour.red}22`]]) {
    for (const shape of shapes ?? []) drawShape(pen, camera, shape, { ...LOOKS.fence, fill });
  }
  for (const place of destinations(scenario))
    circle(pen, at(place), map.arrival_radius * camera.scale, LOOKS.destination);
  const kinds = [
    [pad, drones.map((drone) => drone.pad)],
    [waypoint, Object.values(map.waypoints)],
    [landingSite, Object.values(map.landing_sites)],
  ];
  for (const [symbol, places] of kinds) {
    for (const pixel of places.map(at).filter((pixel) => camera.sees(pixel, 10))) {
      symbol(pen, pixel, size);
      if (drones.length <= CROWD) reserve(pen, pixel, 5);
    }
  }
}

/** Last, since the drones' labels matter more. */
export function nameSite(pen, camera, { map, drones }, timeS) {
  const at = camera.projection();
  if (drones.length > CROWD && camera.scale < NAMED_ABOVE_PX_PER_M) return;
  const places = [...Object.entries(map.waypoints), ...Object.entries(map.landing_sites)]
    .map(([name, place]) => [name, at(place)])
    .filter(([, pixel]) => camera.sees(pixel))
    .slice(0, 200);
  for (const [name, pixel] of places) label(pen, [[shortened(name), {}]], pixel, 9);
  nameObstacles(pen, camera, map);
  for (const {
    corners: [first, second],
    speed_limit: limit,
  } of blowing(map, timeS)) {
    const [[x1, y1], [x2, y2]] = [at(first), at(second)];
    const lines = [[`Wind: ≤ ${limit} m/s`, { fill: colour.teal }]];
    [Math.min(y1, y2) + 9, Math.max(y1, y2) - 9].some((y) => label(pen, lines, [Math.min(x1, x2), y], 4));
  }
}
