// Which part of the site is in view. The map and the side view share it, so east lines up in both.

import { placesOf } from "./site.js";

const MARGIN_PX = 36;
const MOST_ZOOM = 200;

function sitePoints({ map, drones, jobs }) {
  const fence = (map.fence?.inclusions ?? []).flatMap(
    ({ polygon, centre, radius }) =>
      polygon ?? [centre.map((value) => value - radius), centre.map((value) => value + radius)],
  );
  const places = [
    ...Object.values(map.waypoints),
    ...Object.values(map.landing_sites),
    ...drones.map((drone) => drone.pad),
    ...[...drones, ...(jobs ?? [])].flatMap((work) => placesOf(map, work)),
  ];
  const detours = drones.flatMap((drone) => drone.corridor?.alternates.flat() ?? []);
  return [...places, ...detours, ...fence];
}

export class Camera {
  constructor(scenario) {
    const points = [...sitePoints(scenario), ...(scenario.flown ?? [])];
    const extreme = (pick) =>
      [0, 1].map((axis) => points.reduce((best, point) => pick(best, point[axis]), points[0][axis]));
    [this.low, this.high] = [extreme(Math.min), extreme(Math.max)];
    this.fit();
  }

  fit() {
    this.zoom = 1;
    this.centre = [0, 1].map((axis) => (this.low[axis] + this.high[axis]) / 2);
  }

  resize(width, height) {
    this.size = [width, height];
  }

  /** Pixels per metre. */
  get scale() {
    const fitting = (axis) =>
      Math.max(this.size[axis] - 2 * MARGIN_PX, 1) / Math.max(this.high[axis] - this.low[axis], 50);
    return this.zoom * Math.min(fitting(0), fitting(1));
  }

  /** A function from metres to pixels. */
  projection() {
    const { scale, centre, size } = this;
    return ([x, y]) => [size[0] / 2 + (x - centre[0]) * scale, size[1] / 2 - (y - centre[1]) * scale];
  }

  toMetres([x, y]) {
    return [this.centre[0] + (x - this.size[0] / 2) / this.scale, this.centre[1] - (y - this.size[1] / 2) / this.scale];
  }

  sees([x, y], beyondPx = 0) {
    return x >= -beyondPx && y >= -beyondPx && x <= this.size[0] + beyondPx && y <= this.size[1] + beyondPx;
  }

  pan(rightPx, downPx) {
    this.centre = [this.centre[0] - rightPx / this.scale, this.centre[1] + downPx / this.scale];
  }

  /** The place under `pixel` stays there. */
  zoomBy(factor, pixel = this.size.map((size) => size / 2)) {
    const place = this.toMetres(pixel);
    this.zoom = Math.min(Math.max(this.zoom * factor, 0.5), MOST_ZOOM);
    const moved = this.projection()(place);
    this.pan(pixel[0] - moved[0], pixel[1] - moved[1]);
  }
}
