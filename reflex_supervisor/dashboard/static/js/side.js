// Draws the ground and the levels as seen from the south. East is to the map's scale; height is not.

import { drawGroundFromSide } from "./ground.js";
import { box, circle, colour, label, line, reserve, shortened, text } from "./paint.js";
import { droneSymbol, volumeLook, waitArrow } from "./symbols.js";

const LEAST_LABEL_GAP_PX = 11;
const MOST_LABELS = 40;

function drawLevels(pen, { levels, scenario }, down) {
  let labelled = Infinity;
  for (const level of scenario.map.terrain ? levels : [0, ...levels]) {
    const y = Math.round(down(level)) + 0.5;
    const cruise = !scenario.map.terrain && level === scenario.cruise_altitude;
    line(
      pen,
      [
        [0, y],
        [pen.width, y],
      ],
      { stroke: level && !cruise ? colour.line : colour.faint, dash: level ? [3, 3] : [] },
    );
    if (labelled - y < LEAST_LABEL_GAP_PX) continue;
    text(pen, `${level} m`, [38, (labelled = y)], { align: "right" });
  }
  text(pen, "From the south", [pen.width - 8, 9], { align: "right" });
  pen.taken.push([0, 0, 40, pen.height], [pen.width - 90, 0, pen.width, 15]);
}

export function drawSide(pen, camera, places, { run, ground, focus }) {
  const at = camera.projection();
  const [lowest, ceiling] = [ground?.lowest ?? 0, run.scenario.map.ceiling + (ground?.highest ?? 0)];
  const highest = places.reduce((most, drone) => Math.max(most, drone.z), ceiling);
  const down = (z) => pen.height - 9 - ((z - lowest) / (highest - lowest)) * (pen.height - 21);
  const pixel = ({ x, z }) => [at([x, 0])[0], down(z)];
  const inView = places.filter((drone) => drone.located && camera.sees(at([drone.x, drone.y]), 10));
  const crowded = inView.length > MOST_LABELS;
  drawGroundFromSide(pen, camera, ground, run.scenario.map, places[focus.drone]?.y ?? camera.centre[1], down);
  drawLevels(pen, run, down);
  for (const drone of inView) {
    const [{ volume }, own] = [drone, drone.index === focus.drone];
    if (!volume || !(own || (drone.airborne && !crowded))) continue;
    box(
      pen,
      pixel({ x: volume.west, z: volume.top }),
      pixel({ x: volume.east, z: volume.bottom }),
      volumeLook(drone, own),
    );
  }
  for (const drone of inView)
    if (drone.blocker !== null && (drone.waiting || !crowded))
      waitArrow(pen, pixel(drone), pixel(places[drone.blocker]), drone.waiting, 6);
  for (const drone of inView) {
    droneSymbol(
      pen,
      pixel(drone),
      { ...drone, heading: Math.cos(drone.heading) < 0 ? Math.PI : 0 },
      crowded ? 0.55 : 0.7,
    );
    reserve(pen, pixel(drone), 4);
    if (drone.index === focus.drone) circle(pen, pixel(drone), 9, { stroke: colour.ink, width: 1.3 });
  }
  for (const drone of inView) {
    const own = drone.index === focus.drone;
    if (own || (drone.airborne && !crowded))
      label(pen, [[shortened(drone.name), { fill: colour.ink }]], pixel(drone), own ? 11 : 8, own);
  }
}
