// Draws the relief, the picture beneath the map, the obstacles and the no-landing areas, from above and from the side.

import { get } from "./api.js";
import { box, circle, colour, label, line, polygon } from "./paint.js";
import { on, store, update } from "./store.js";

const PHOTO_OPACITY = 0.65; // so that the drones stand out
const MOST_LABELS = 30;
const SECTION_STEP_PX = 3;

export const GROUND_LOOKS = {
  contour: { stroke: "#8a744a55" },
  obstacle: { fill: `${colour.muted}aa`, stroke: colour.ink },
  noLanding: { fill: `${colour.purple}1c`, stroke: `${colour.purple}99` },
  lostLinkOnly: { fill: `${colour.purple}0e`, stroke: `${colour.purple}99`, dash: [4, 3] },
  skyline: { fill: "#8a744a1f" },
  section: { fill: "#8a744a44", stroke: "#8a744a" },
  obstacleBehind: { fill: `${colour.muted}33`, stroke: `${colour.muted}77` },
};

const boxes = new WeakMap();
let askedFor = null;

/** West, south, east and north. */
function boxOf(shape) {
  if (!boxes.has(shape)) {
    const { polygon: corners, centre, radius } = shape;
    const points = corners ?? [-radius, radius].map((reach) => centre.map((value) => value + reach));
    const extremes = (pick) => [0, 1].map((axis) => pick(...points.map((point) => point[axis])));
    boxes.set(shape, [...extremes(Math.min), ...extremes(Math.max)]);
  }
  return boxes.get(shape);
}

function inView(camera, shapes) {
  const [[left, top], [right, bottom]] = [camera.toMetres([0, 0]), camera.toMetres(camera.size)];
  return shapes.filter((shape) => {
    const [west, south, east, north] = boxOf(shape);
    return west <= right && east >= left && south <= top && north >= bottom;
  });
}

export function drawShape(pen, camera, shape, look) {
  const at = camera.projection();
  if (shape.polygon) polygon(pen, shape.polygon.map(at), look);
  else circle(pen, at(shape.centre), Math.max(shape.radius * camera.scale, 2), look);
}

export function drawRelief(pen, camera, ground) {
  const at = camera.projection();
  pen.save();
  for (const { box: edges, bitmap, is_photo: isPhoto } of ground.pictures) {
    const [[left, bottom], [right, top]] = [at(edges.slice(0, 2)), at(edges.slice(2))];
    pen.globalAlpha = isPhoto ? PHOTO_OPACITY : 1;
    pen.drawImage(bitmap, left, top, right - left, bottom - top);
  }
  pen.restore();
  const points = ground.contours.flatMap((contour) => [...contour.map(at), null]);
  line(pen, points, GROUND_LOOKS.contour);
}

export function drawCover(pen, camera, map) {
  for (const area of inView(camera, map.no_landing_areas))
    drawShape(pen, camera, area, area.lost_link_may_land ? GROUND_LOOKS.lostLinkOnly : GROUND_LOOKS.noLanding);
  for (const obstacle of inView(camera, map.obstacles)) drawShape(pen, camera, obstacle, GROUND_LOOKS.obstacle);
}

export function nameObstacles(pen, camera, map) {
  const [at, shown] = [camera.projection(), inView(camera, map.obstacles)];
  for (const obstacle of shown.length <= MOST_LABELS ? shown : []) {
    const [west, south, east, north] = boxOf(obstacle);
    const gap = 4 + (Math.min(east - west, north - south) * camera.scale) / 2;
    label(pen, [[`top ${Math.round(obstacle.top)} m`, {}]], at([(west + east) / 2, (south + north) / 2]), gap);
  }
}

/** Null where there is no data. */
function heightAt({ corner, spacing, heights }, x, y) {
  const [across, along] = [(x - corner[0]) / spacing, (y - corner[1]) / spacing];
  const [column, row] = [Math.floor(across), Math.floor(along)];
  const between = (first, second, share) => (first == null || second == null ? null : first + share * (second - first));
  const [south, north] = [row, row + 1].map((at) =>
    between(heights[at]?.[column], heights[at]?.[column + 1], across - column),
  );
  return between(south, north, along - row);
}

/** The terrain due east and west of `northing`, before the skyline of what the map shows; and the obstacles. */
export function drawGroundFromSide(pen, camera, ground, map, northing, down) {
  const at = camera.projection();
  for (const obstacle of inView(camera, map.obstacles)) {
    const [west, , east] = boxOf(obstacle);
    box(pen, [at([west, 0])[0], down(obstacle.top)], [at([east, 0])[0], down(ground?.lowest ?? 0)], GROUND_LOOKS.obstacleBehind);
  }
  if (!ground?.heights) return;
  const [north, south] = [0, camera.size[1]].map((y) => (camera.toMetres([0, y])[1] - ground.corner[1]) / ground.spacing);
  const rows = ground.heights.slice(Math.max(Math.floor(south), 0), Math.max(Math.ceil(north) + 1, 0));
  const outline = (points) => [[points[0]?.[0], pen.height + 1], ...points, [points.at(-1)?.[0], pen.height + 1]];
  const skyline = ground.heights[0].map((_, column) => [
    at([ground.corner[0] + column * ground.spacing, 0])[0],
    down(rows.reduce((most, row) => Math.max(most, row[column] ?? most), ground.lowest)),
  ]);
  const section = [];
  for (let x = -SECTION_STEP_PX; x <= pen.width + SECTION_STEP_PX; x += SECTION_STEP_PX) {
    const height = heightAt(ground, camera.toMetres([x, 0])[0], northing);
    section.push([x, height === null ? pen.height + 1 : down(height)]);
  }
  polygon(pen, outline(skyline), GROUND_LOOKS.skyline);
  polygon(pen, outline(section), GROUND_LOOKS.section);
}

async function load({ run }) {
  if (!run || askedFor === run.run_id) return;
  askedFor = run.run_id;
  if (store.ground) update({ ground: null });
  if (!run.scenario.map.terrain && !run.scenario.map.image) return;
  const ground = await get("ground").catch(() => null);
  if (ground?.run_id !== run.run_id) return void (askedFor = null); // the next frame asks again
  for (const picture of ground.pictures) {
    const bytes = Uint8Array.from(atob(picture.file), (letter) => letter.charCodeAt(0));
    picture.bitmap = await createImageBitmap(new Blob([bytes]));
  }
  const known = ground.heights?.flat().filter((height) => height !== null) ?? [0];
  [ground.lowest, ground.highest] = [Math.min, Math.max].map((pick) => known.reduce((a, b) => pick(a, b), known[0] ?? 0));
  if (askedFor === run.run_id) update({ ground });
}

export const followGround = () => on("run frame", load);
