// The map's legend.

import { CONTACT_LOOKS } from "./contacts.js";
import { byId, make } from "./dom.js";
import { GROUND_LOOKS } from "./ground.js";
import { JOB_LOOKS } from "./jobs.js";
import { box, circle, freshContext, line } from "./paint.js";
import { destinations } from "./site.js";
import { on } from "./store.js";
import { LOOKS, landingSite, obstruction, pad, waitArrow, waypoint } from "./symbols.js";

const MIDDLE = [11, 8];
const area = (look) => (pen) => box(pen, [2, 3], [20, 13], look);
const disc =
  (look, radius = 6.5) =>
  (pen) =>
    circle(pen, MIDDLE, radius, look);

function entries({ scenario, backstop, kinematic }, ground) {
  const { map, drones, contacts } = scenario;
  return [
    backstop !== "off" && ["Waits for", (pen) => waitArrow(pen, [0, 8], [22, 8], true, 0)],
    backstop !== "off" && ["Cut short by", (pen) => waitArrow(pen, [0, 8], [22, 8], false, 0)],
    backstop === "authority" && ["Reserved", area(LOOKS.volume)],
    ["Waypoint", (pen) => waypoint(pen, MIDDLE)],
    ["Pad", (pen) => pad(pen, MIDDLE, 0.85)],
    Object.keys(map.landing_sites).length && ["Site", (pen) => landingSite(pen, MIDDLE)],
    drones.some((drone) => drone.corridor?.obstruction) && ["Obstruction", (pen) => obstruction(pen, MIDDLE, 0, true)],
    ground?.contours.length && [`Contours every ${ground.contour_m} m`, disc(GROUND_LOOKS.section)],
    map.obstacles.length && ["Obstacle", area(GROUND_LOOKS.obstacle)],
    map.no_landing_areas.some((one) => !one.lost_link_may_land) && ["No landing", area(GROUND_LOOKS.noLanding)],
    map.no_landing_areas.some((one) => one.lost_link_may_land) && ["Lost link only", area(GROUND_LOOKS.lostLinkOnly)],
    map.chargers?.length && ["Charger", disc(JOB_LOOKS.charger)],
    scenario.jobs && ["Job", disc(JOB_LOOKS.waiting, 3)],
    map.blockages.length && ["Blocked", disc(JOB_LOOKS.blockage)],
    map.wind_zones.length && ["Wind", area(LOOKS.wind)],
    destinations(scenario).length && ["Destination", disc(LOOKS.destination)],
    contacts && ["Asteroid", disc(CONTACT_LOOKS.ASTEROID)],
    contacts && ["Debris", disc(CONTACT_LOOKS.DEBRIS, 3)],
    contacts && ["Unknown", disc(CONTACT_LOOKS.UNKNOWN)],
    !kinematic && ["Aircraft", disc(CONTACT_LOOKS.AIRCRAFT)],
    map.fence && [
      "Fence",
      (pen) =>
        line(
          pen,
          [
            [0, 8],
            [22, 8],
          ],
          LOOKS.fence,
        ),
    ],
  ].filter(Boolean);
}

export function mountLegend() {
  on("run ground", ({ run, ground }) => {
    byId("legend").replaceChildren();
    for (const [name, draw] of entries(run, ground)) {
      const canvas = make("canvas");
      byId("legend").append(make("li", canvas, name));
      draw(freshContext(canvas));
    }
  });
}
