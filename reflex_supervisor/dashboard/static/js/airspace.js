// Keeps the map and the side view drawn, and lets the user pan, zoom and pick a drone.

import { Camera } from "./camera.js";
import { byId, make, syncRows } from "./dom.js";
import { drawGoals, sendTo } from "./goals.js";
import { followGround } from "./ground.js";
import { drawMap } from "./map.js";
import { freshContext } from "./paint.js";
import { drawSide } from "./side.js";
import { on, select, store } from "./store.js";

const LONGEST_GLIDE_S = 1.5; // of run time; a longer step is a jump
const LONGEST_GLIDE_MS = 450;
const PICK_RADIUS_PX = 20;
const CLOSE_UP_PX_PER_M = 3;
const WAITS_LISTED = 5;

const map = byId("map");
let camera;
let glide = { from: [], timeS: null, at: 0, ms: 0 };
let places = [];
let scheduled = false;

function redraw() {
  if (!scheduled && camera) requestAnimationFrame(draw);
  scheduled = Boolean(camera);
}

function draw() {
  scheduled = false;
  const share = glide.ms ? Math.min((performance.now() - glide.at) / glide.ms, 1) : 1;
  places = store.drones.map((drone) => {
    const from = glide.from[drone.index];
    if (!from || share === 1 || from.mode === "CRASHED") return drone;
    const between = (axis) => from[axis] + share * (drone[axis] - from[axis]);
    return { ...drone, x: between("x"), y: between("y"), z: between("z") };
  });
  const pen = freshContext(map);
  camera.resize(pen.width, pen.height);
  drawMap(pen, camera, places, store);
  drawGoals(pen, camera, places, store);
  drawSide(freshContext(byId("side")), camera, places, store);
  map.classList.toggle("zoomed", camera.zoom > 1);
  if (share < 1) redraw();
}

function onFrame({ frame, drones }) {
  const [timeS, now] = [frame.FleetState?.at_s, performance.now()];
  if (timeS !== glide.timeS) {
    const step = timeS - glide.timeS;
    const glides = step > 0 && step <= LONGEST_GLIDE_S && drones.some((drone) => drone.airborne);
    glide = { from: places, timeS, at: now, ms: glides ? Math.min(now - glide.at, LONGEST_GLIDE_MS) : 0 };
  }
  listWaits(drones);
  redraw();
}

function listWaits(drones) {
  const waits = drones
    .filter((drone) => drone.waiting)
    .map(({ index, name, blocker }) => ({ index, text: `${name} waits for ${drones[blocker]?.name ?? "traffic"}` }));
  if (waits.length > WAITS_LISTED)
    waits.splice(WAITS_LISTED - 1, Infinity, {
      ...waits[WAITS_LISTED - 1],
      text: `and ${waits.length - WAITS_LISTED + 1} more`,
    });
  syncRows(
    byId("waits"),
    waits,
    ({ index, text }) => index + text,
    ({ index, text }) => Object.assign(make("button", text), { onclick: () => closeIn(index) }),
  );
}

function closeIn(index) {
  camera.centre = [places[index].x, places[index].y];
  camera.zoomBy(Math.max(CLOSE_UP_PX_PER_M / camera.scale, 1));
  select(index);
}

function pick([x, y]) {
  const at = camera.projection();
  const distances = places
    .map((drone) => at([drone.x, drone.y]))
    .map((pixel) => Math.hypot(pixel[0] - x, pixel[1] - y));
  const nearest = Math.min(...distances);
  if (nearest < PICK_RADIUS_PX) select(distances.indexOf(nearest));
}

/** A drone picked elsewhere must not stay out of sight. */
function bringIntoView({ drones, focus }) {
  const drone = drones[focus.drone];
  if (drone && camera.size && !camera.sees(camera.projection()([drone.x, drone.y]))) camera.centre = [drone.x, drone.y];
}

function followPointer() {
  let drag = null;
  map.onpointerdown = (event) => {
    drag = { last: [event.offsetX, event.offsetY], travelled: 0 };
    map.setPointerCapture(event.pointerId);
  };
  map.onpointermove = ({ offsetX, offsetY, isPrimary }) => {
    if (!drag || !isPrimary) return;
    const moved = [offsetX - drag.last[0], offsetY - drag.last[1]];
    drag = { last: [offsetX, offsetY], travelled: drag.travelled + Math.hypot(...moved) };
    camera.pan(...moved);
    redraw();
  };
  map.onpointerup = map.onpointercancel = ({ type }) => {
    if (type === "pointerup" && drag?.travelled < 5 && !sendTo(camera.toMetres(drag.last))) pick(drag.last);
    drag = null;
  };
  map.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // the plain wheel scrolls the page
    event.preventDefault();
    camera.zoomBy(Math.exp(-Math.max(-25, Math.min(event.deltaY, 25)) / 100), [event.offsetX, event.offsetY]);
    redraw();
  };
}

export function mountAirspace() {
  on("run", ({ run }) => {
    camera = new Camera(run.scenario);
    places = [];
    redraw();
  });
  on("revision", ({ run: { scenario } }) => {
    // Bring a new mission into view. A wide fence would shrink it to a dot.
    if (camera.zoom === 1) camera = new Camera({ ...scenario, map: { ...scenario.map, fence: null } });
    redraw();
  });
  on("frame", onFrame);
  on("focus", bringIntoView);
  on("focus details ground", redraw);
  followGround();
  new ResizeObserver(redraw).observe(map);
  followPointer();
  const buttons = {
    "zoom-in": () => camera.zoomBy(1.5),
    "zoom-out": () => camera.zoomBy(1 / 1.5),
    "zoom-fit": () => camera.fit(),
  };
  for (const [id, change] of Object.entries(buttons)) {
    byId(id).onclick = () => {
      change();
      redraw();
    };
  }
}
