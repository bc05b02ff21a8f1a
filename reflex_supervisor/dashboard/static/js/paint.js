// Drawing on a canvas, in CSS pixels.

const style = getComputedStyle(document.documentElement);
const NAMES = ["ink", "muted", "faint", "line", "paper", "ground", "blue", "green", "amber", "red", "teal", "purple"];
const LONGEST_LABEL = 14;

/** Six hex digits each, so that two more make one translucent. */
export const colour = Object.fromEntries(NAMES.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));

export const font = (size, weight = 400) => `${weight} ${size}px system-ui, sans-serif`;

/** A cleared context that matches the canvas's present size and the screen's density. */
export function freshContext(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const pixels = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) [canvas.width, canvas.height] = pixels;
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.lineJoin = "round";
  pen.textBaseline = "middle";
  return Object.assign(pen, { width, height, taken: [] });
}

function finish(pen, { fill, stroke, width = 1, dash = [] }) {
  if (fill) {
    pen.fillStyle = fill;
    pen.fill();
  }
  if (stroke) {
    Object.assign(pen, { strokeStyle: stroke, lineWidth: width });
    pen.setLineDash(dash);
    pen.stroke();
  }
}

/** A point that is null breaks the line. */
export function line(pen, points, look, closed = false) {
  pen.beginPath();
  points.forEach((point, index) => point && (points[index - 1] ? pen.lineTo(...point) : pen.moveTo(...point)));
  if (closed) pen.closePath();
  finish(pen, look);
}

export const polygon = (pen, points, look) => line(pen, points, look, true);

export const box = (pen, [left, top], [right, bottom], look) =>
  polygon(
    pen,
    [
      [left, top],
      [right, top],
      [right, bottom],
      [left, bottom],
    ],
    look,
  );

export function circle(pen, [x, y], radius, look) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  finish(pen, look);
}

/** `shape` turned anticlockwise by `angle`, and moved to a place. */
export function placed(shape, [x, y], angle = 0, size = 1) {
  const [cos, sin] = [size * Math.cos(angle), size * Math.sin(angle)];
  return shape.map(([along, across]) => [x + along * cos - across * sin, y - along * sin - across * cos]);
}

export function text(pen, content, [x, y], { fill = colour.muted, size = 10, weight = 400, align = "left" } = {}) {
  Object.assign(pen, {
    font: font(size, weight),
    textAlign: align,
    fillStyle: fill,
    strokeStyle: colour.paper,
    lineWidth: 3,
  });
  pen.setLineDash([]);
  pen.strokeText(content, x, y);
  pen.fillText(content, x, y);
}

/** Keeps the end, where long names tend to differ. */
export const shortened = (name) => (name.length > LONGEST_LABEL ? `${name.slice(0, 7)}…${name.slice(-6)}` : name);

/** Keeps labels off a spot. */
export const reserve = (pen, [x, y], radius) => pen.taken.push([x - radius, y - radius, x + radius, y + radius]);

/** Lines of text beside a point, on the first side that is free; with none free, only if it `must`. */
export function label(pen, lines, [x, y], gap, must = false) {
  const width = Math.max(
    ...lines.map(([content, look]) => {
      pen.font = font(look.size ?? 10, look.weight);
      return pen.measureText(content).width;
    }),
  );
  const height = 12 * lines.length;
  const sides = [
    [x + gap, y - height / 2, "left", 0],
    [x - gap - width, y - height / 2, "right", width],
    [x - width / 2, y - gap - height, "center", width / 2],
    [x - width / 2, y + gap, "center", width / 2],
  ];
  const isFree = ([left, top]) =>
    left >= 0 &&
    top >= 0 &&
    left + width <= pen.width &&
    top + height <= pen.height &&
    pen.taken.every(
      (other) => left >= other[2] || left + width <= other[0] || top >= other[3] || top + height <= other[1],
    );
  const [left, top, align, anchor] = sides.find(isFree) ?? (must ? sides[0] : []);
  if (left === undefined) return false;
  pen.taken.push([left, top, left + width, top + height]);
  lines.forEach(([content, look], row) => text(pen, content, [left + anchor, top + 6 + 12 * row], { ...look, align }));
  return true;
}
