// A recording's encounters: listed, marked on the timeline, and a click away.

import { get } from "./api.js";
import { byId, make, setOptions, setText } from "./dom.js";
import { colour, freshContext, line, text } from "./paint.js";
import { on, select, store, update } from "./store.js";
import { jumpTo } from "./timeline.js";
import { SIGNS, clock, tag, words } from "./words.js";

const OUTCOMES = ["COLLISION", "SEPARATION_LOSS", "BACKSTOP", "RULE", "MODEL", "UNAIDED", "STILL_OPEN"];
const THUMB_PX = 8; // the slider's ends lie this far inside its box
const MOST_LISTED = 2000;

let all = [];
let listed = [];
let visited = null;
let loadedRun = null;

function visit(encounter) {
  if (!encounter) return;
  visited = encounter;
  jumpTo(encounter.time_s);
  select(encounter.drones[0]);
}

/** Several may fall in one tick, so from one that was just visited go by the list, not by the time. */
function neighbour(step) {
  if (visited?.time_s === store.time && listed.includes(visited)) return listed[listed.indexOf(visited) + step];
  return step > 0
    ? listed.find(({ time_s: time }) => time > store.time)
    : listed.findLast(({ time_s: time }) => time < store.time);
}

function build(encounter) {
  const names = encounter.drones.map((index) => store.run.scenario.drones[index].name);
  const row = make(
    "button",
    make("time", clock(encounter.time_s)),
    make("span", names.join(" and ")),
    tag(encounter.outcome),
  );
  row.onclick = () => {
    visit(encounter);
    byId("airspace").scrollIntoView({ block: "nearest" });
  };
  return row;
}

function drawMarks() {
  if (!store.frame) return;
  const [pen, { start_s: start, end_s: end }] = [freshContext(byId("marks")), store.frame];
  const marks = listed.flatMap((encounter) => (encounter.harms.length ? encounter.harms : [encounter]));
  const worstLast = marks.toSorted((a, b) => OUTCOMES.indexOf(b.outcome) - OUTCOMES.indexOf(a.outcome));
  for (const { time_s: time, outcome } of worstLast.slice(-MOST_LISTED)) {
    const [sign, tone] = SIGNS[outcome] ?? [];
    const x = THUMB_PX + ((time - start) / (end - start)) * (pen.width - 2 * THUMB_PX);
    if (tone === "bad") text(pen, sign, [x, 6.5], { fill: colour.red, size: 12, weight: 700, align: "center" });
    else
      line(
        pen,
        [
          [x, tone === "warn" ? 2 : 7],
          [x, 12],
        ],
        { stroke: tone === "warn" ? colour.amber : colour.faint, width: 1.5 },
      );
  }
}

function show() {
  const outcome = byId("encounter-outcome").value;
  listed = all.filter((encounter) => !outcome || encounter.outcome === outcome);
  byId("encounter-rows").replaceChildren(...listed.slice(0, MOST_LISTED).map(build));
  setText(
    byId("encounter-count"),
    listed.length > MOST_LISTED ? `first ${MOST_LISTED} of ${listed.length}` : String(listed.length),
  );
  drawMarks();
}

async function load({ frame }) {
  if (frame.phase !== "recorded" || loadedRun === frame.run_id) return;
  loadedRun = frame.run_id;
  try {
    const { encounters, problems } = await get("encounters");
    all = encounters;
    update({ problems });
    show();
  } catch {
    loadedRun = null; // the next frame tries again
  }
}

export function mountEncounters() {
  setOptions(byId("encounter-outcome"), [["", "Any outcome"], ...OUTCOMES.map((name) => [name, words(name)])]);
  on("run", ({ run }) => {
    byId("encounters").hidden = !run.recorded;
    [all, loadedRun] = [[], null];
    show();
  });
  on("frame", load);
  byId("encounter-outcome").onchange = show;
  for (const [id, step] of [
    ["previous-encounter", -1],
    ["next-encounter", 1],
  ]) {
    byId(id).onclick = () => visit(neighbour(step));
    on("frame time", () => (byId(id).disabled = !neighbour(step)));
  }
  new ResizeObserver(drawMarks).observe(byId("marks"));
}
