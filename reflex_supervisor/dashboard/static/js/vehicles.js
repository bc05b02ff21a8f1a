// Each PX4 vehicle's preflight as it runs, and then its health.

import { get } from "./api.js";
import { make, setText } from "./dom.js";

const POLL_MS = 500;
const OLD_S = 3;
const CLEARED = ["ready", "flying", "piloted"];

const figure = (value, digits, unit) => (value === null ? "–" : `${value.toFixed(digits)} ${unit}`);

const COLUMNS = {
  Vehicle: (vehicle) => vehicle.name,
  State: (vehicle) => vehicle.stage,
  Firmware: (vehicle) => vehicle.firmware ?? "–",
  Fix: (vehicle) => vehicle.fix ?? "–",
  "Error across": (vehicle) => figure(vehicle.error_m, 1, "m"),
  "Error up": (vehicle) => figure(vehicle.vertical_error_m, 1, "m"),
  Battery: (vehicle) => figure(vehicle.battery, 0, "%"),
  "Battery age": (vehicle) => figure(vehicle.battery_age_s, 0, "s"),
  "Position rate": (vehicle) => figure(vehicle.position_hz, 1, "Hz"),
  "Position age": (vehicle) => figure(vehicle.position_age_s, 1, "s"),
  Loss: (vehicle) => figure(vehicle.loss === null ? null : 100 * vehicle.loss, 0, "%"),
  "Round trip": (vehicle) => figure(vehicle.round_trip_s, 2, "s"),
  Problems: (vehicle) => vehicle.problems.join("\n"),
};

function headline({ vehicles, problems }, isOld) {
  const troubled = vehicles.filter((vehicle) => vehicle.problems.length).length;
  if (problems.length || vehicles.some((vehicle) => vehicle.stage === "refused")) return "Preflight failed; nothing was armed";
  if (isOld) return "No fresh report; these are the last figures";
  if (!vehicles.every((vehicle) => CLEARED.includes(vehicle.stage))) return "Preflight is running";
  return troubled ? `${troubled} of ${vehicles.length} in trouble` : `All ${vehicles.length} healthy`;
}

export function mountVehicles() {
  const [status, shared, rows] = [make("small"), make("p.problem"), make("tbody")];
  const head = make("thead", make("tr", Object.keys(COLUMNS).map((title) => make("th", title))));
  const panel = make("details", make("summary", "Vehicles", status), make("div.list", shared, make("table", head, rows)));
  Object.assign(panel, { id: "vehicles", open: true, hidden: true });
  document.querySelector("main").before(panel);
  let report = null;

  // Cells are kept, so that a fix can be selected and copied while the figures change.
  function show(isOld) {
    if (!report) return;
    panel.hidden = false;
    panel.classList.toggle("old", isOld && !headline(report, isOld).startsWith("Preflight failed"));
    setText(status, headline(report, isOld));
    setText(shared, report.problems.join("\n"));
    shared.hidden = !report.problems.length;
    if (rows.children.length !== report.vehicles.length) {
      rows.replaceChildren(...report.vehicles.map(() => make("tr", Object.keys(COLUMNS).map(() => make("td")))));
    }
    report.vehicles.forEach((vehicle, index) => {
      const row = rows.children[index];
      row.classList.toggle("troubled", vehicle.problems.length > 0);
      Object.values(COLUMNS).forEach((text, column) => setText(row.children[column], text(vehicle)));
    });
  }

  async function poll() {
    const answer = await get("vehicles").catch(() => ({ expected: true, age_s: Infinity }));
    report = answer.report ?? report; // a failed preflight ends the server, and its reasons must stay
    show(answer.age_s > OLD_S);
    if (answer.expected) setTimeout(poll, POLL_MS);
  }

  poll();
}
