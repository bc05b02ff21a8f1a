// The run's events, newest first.

import { byId, make, syncRows } from "./dom.js";
import { indexOf, on, select, store } from "./store.js";
import { jumpTo } from "./timeline.js";
import { answerText, clock, words } from "./words.js";

const HARM = ["collision", "contact_collision", "separation_loss", "flat_battery", "ground_strike", "forbidden_landing", "off_site_landing", "alarm"];

const ORDERS = { HOLD: "Hold", RETURN_HOME: "Return", LAND: "Land", AUTOPILOT_RETURN: "Autopilot return" };

const agentsOrder = ({ name, approved }) => `${approved ? "Approved order" : "Order"} by ${name}`;

export function eventText({ kind, drones, detail }) {
  const who = drones.join(" and ");
  const known = {
    mission: `${who} completed a mission`,
    contact_collision: `${who} was hit by a contact`,
    ground_strike: `${who} struck ${detail.struck === "terrain" ? "the terrain" : detail.struck}`,
    forbidden_landing: `${who} landed in no-landing area ${detail.area}`,
    landing: `${who} landed`,
    recovery: `The backstop is landing ${who} (${words(detail.cause).toLowerCase()})`,
    order: `${detail.agent ? agentsOrder(detail.agent) : "Operator's order"}${who && ` to ${who}`}${detail.accepted ? "" : ", refused"}. ${answerText(detail.message ?? "")}`,
    submission: `${who ? `${words(detail.kind)} for ${who}` : words(detail.kind)} from ${detail.source}${detail.accepted ? "" : ", refused"}: ${detail.message}`,
    not_obeyed: `${ORDERS[detail.standing] ?? "Start"} not obeyed: ${detail.message}`,
    alarm: `${words(detail.alarm)}: ${detail.message}`,
  };
  return known[kind] ?? detail.message ?? `${words(kind)}: ${who}`;
}

/** An order is repeated until it is acknowledged, so it may be acknowledged twice. */
const keyOf = (event) => (["order", "submission"].includes(event.kind) ? event.detail[event.kind] : JSON.stringify(event));

function build(event) {
  const [sign, look] = HARM.includes(event.kind) ? ["◆ ", "bad"] : event.kind === "not_obeyed" ? ["▲ ", "warn"] : ["", ""];
  const text = make(`span.${look}`, sign + eventText(event));
  const row = make("button", make("time", clock(event.time_s)), text);
  row.onclick = () => {
    if (indexOf(event.drones[0]) >= 0) select(indexOf(event.drones[0]));
    if (store.run.recorded) jumpTo(event.time_s);
  };
  return row;
}

export function mountNews() {
  on("run details", ({ details }) => {
    const once = new Map(details?.news.map((event) => [keyOf(event), event]));
    syncRows(byId("news-rows"), [...once.values()], keyOf, build);
    byId("news-empty").hidden = details?.news.length > 0;
  });
}
