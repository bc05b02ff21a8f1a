// The job board, its form, and what it adds to the map.

import { explain, post } from "./api.js";
import { byId, make, setOptions, setText, syncRows, toast } from "./dom.js";
import { drawShape } from "./ground.js";
import { circle, colour, line } from "./paint.js";
import { mayCommand } from "./presses.js";
import { indexOf, on, select, store } from "./store.js";
import { clock } from "./words.js";

const CONTROL = "job";
const STATES = { under_way: "", waiting: "", overdue: "warn", done: "good", late: "warn" };
const NUMBERS = ["value", "due_in_s", "wait_s"];

export const JOB_LOOKS = {
  blockage: { fill: `${colour.amber}30`, stroke: colour.amber, dash: [4, 3] },
  waiting: { fill: colour.paper, stroke: colour.purple, width: 1.3 },
  under_way: { fill: colour.purple },
  charger: { stroke: colour.green, width: 1.3 },
};

/** Whether something that comes and goes is there at this moment. */
export function isOn({ during }, timeS) {
  const sinceStartS = Math.max(0, timeS - (store.details?.score?.waited_s ?? 0));
  return !during || during.some(([from, until]) => from <= sinceStartS && sinceStartS < until);
}

export function drawJobs(pen, camera, { map }, details, timeS) {
  const at = camera.projection();
  for (const area of map.blockages) if (isOn(area, timeS)) drawShape(pen, camera, area, JOB_LOOKS.blockage);
  for (const name of map.chargers ?? []) circle(pen, at(map.landing_sites[name]), 9.5, JOB_LOOKS.charger);
  for (const job of details?.jobs?.rows ?? []) {
    if (!JOB_LOOKS[job.state]) continue;
    const pixels = job.places.map(at);
    if (job.state === "under_way") line(pen, pixels, { stroke: `${colour.purple}66`, dash: [3, 3] });
    if (pixels.length) circle(pen, pixels.at(-1), 3, JOB_LOOKS[job.state]);
  }
}

const amount = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });

function stateText({ state, drone, done_s: doneS, due_s: dueS }) {
  const texts = { waiting: "Waiting", overdue: "Overdue", under_way: `${drone} is on it` };
  return texts[state] ?? `Done by ${drone} at ${clock(doneS, 0)}${state === "late" ? `, ${Math.ceil(doneS - dueS)} s late` : ""}`;
}

function build(job) {
  const row = make(
    "tr",
    make("td", job.name),
    make("td.number", amount(job.value)),
    make("td.number", clock(job.at_s, 0)),
    make("td.number", job.due_s === null ? "–" : clock(job.due_s, 0)),
    make(`td.${STATES[job.state]}`, stateText(job)),
  );
  if (job.drone) row.onclick = () => select(indexOf(job.drone));
  return row;
}

function show({ run, details }) {
  const board = details?.jobs;
  byId("jobs").hidden = run.scenario.jobs === null;
  syncRows(byId("job-rows"), board?.rows ?? [], (job) => `${job.number} ${job.state} ${job.drone}`, build);
  byId("jobs-empty").hidden = board?.rows.length > 0;
  const { done, late, open, value, offered } = board?.totals ?? {};
  const hidden = done + late + open - board?.rows.length;
  const counts = board && `${done} on time, ${late} late, ${open} open; value ${amount(value)} of ${amount(offered)}`;
  setText(byId("job-totals"), counts ? `${counts}${hidden > 0 ? `; ${hidden} not listed` : ""}` : "");
}

async function submit(event) {
  event.preventDefault();
  const [form, problem] = [byId("job-form"), byId("job-problem")];
  const given = [...new FormData(form)].filter(([, value]) => value.trim() !== "");
  const job = Object.fromEntries(given.map(([key, value]) => [key, NUMBERS.includes(key) ? Number(value) : value]));
  byId("job-go").disabled = true;
  try {
    toast((await post(CONTROL, job)).message);
    byId("job").close();
    form.elements.name.value = "";
  } catch (error) {
    Object.assign(problem, { textContent: explain(error), hidden: false });
  }
  byId("job-go").disabled = false;
}

export function mountJobs() {
  on("run details", (known) => known.run && show(known));
  on("run", ({ run }) => {
    const names = Object.keys(run.scenario.airframes);
    setOptions(byId("job-form").elements.airframe, [["", "Any"], ...names.map((name) => [name, name])]);
    byId("open-job").hidden = !run.controls.includes(CONTROL);
  });
  on("run frame failure", (known) => (byId("open-job").disabled = !mayCommand(known)));
  byId("open-job").onclick = () => {
    byId("job-problem").hidden = true;
    byId("job").showModal();
  };
  byId("job-cancel").onclick = () => byId("job").close();
  byId("job-form").onsubmit = submit;
}
