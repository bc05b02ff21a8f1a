// The controls that only a simulation has: speed, pause, and Reset with another set-up.

import { explain, get, post } from "./api.js";
import { byId, setOptions, setText, toast } from "./dom.js";
import { mayAct, mayCommand } from "./presses.js";
import { on, store } from "./store.js";
import { adviserName, capital } from "./words.js";

const RESET_TIMEOUT_MS = 60000; // the server may ask a new model whether it is there

const form = byId("reset-form");
let shownSpeed;
let awaited = 0; // answers that the Reset form waits for

const setPace = (pace) => post("pace", pace).catch((error) => toast(capital(explain(error)), "bad"));

function show({ run, frame }) {
  if (!run) return;
  byId("pace").hidden = !run.controls.includes("pace");
  byId("open-reset").hidden = !run.reset;
  byId("open-reset").disabled = !mayAct() || (frame?.phase === "ended" && !frame.stays);
  byId("reset-go").disabled = byId("open-reset").disabled || awaited > 0;
  byId("pause").disabled = byId("speed").disabled = !mayCommand();
  setText(byId("pause"), frame?.paused ? "Unpause" : "Pause");
  if (!frame) shownSpeed = undefined;
  else if (frame.speed !== shownSpeed) {
    shownSpeed = frame.speed; // null is as fast as it goes
    const speeds = [...new Set([...run.speeds, shownSpeed])].toSorted((a, b) => (a ?? Infinity) - (b ?? Infinity));
    setOptions(
      byId("speed"),
      speeds.map((speed) => [speed ?? "", speed ? `${speed}×` : "max"]),
      shownSpeed ?? "",
    );
  }
}

function enableAdviser() {
  const { advised, adviser, threshold } = form.elements;
  adviser.disabled = threshold.disabled = !advised.checked;
}

function showAdviser({ reset, adviser, advice }) {
  const fields = form.elements;
  const advisers = reset.advisers.filter((name) => name !== "off");
  setOptions(
    fields.adviser,
    advisers.map((name) => [name, adviserName(name)]),
    adviser === "off" ? advisers[0] : adviser,
  );
  [fields.advised.checked, fields.threshold.value] = [adviser !== "off", advice.threshold];
  enableAdviser();
}

function openReset() {
  const { reset, scenario, model, seed, backstop, keys } = store.run;
  const fields = form.elements;
  setOptions(
    fields.scenario,
    reset.scenarios.map((name) => [name, name]),
    reset.scenario,
  );
  setOptions(
    fields.model,
    Object.entries(reset.models).map(([name, standIn]) => [name, standIn ? `${name} (stand-in)` : name]),
    model,
  );
  [fields.drones.value, fields.seed.value, fields.backstop.value, fields.loop.checked] = [
    scenario.drones.length,
    seed,
    backstop,
    scenario.loop,
  ];
  fields.loop.indeterminate = false;
  showAdviser(store.run);
  byId("providers").textContent = Object.entries(keys)
    .map(([name, isSet]) => `${name} is ${isSet ? "set" : "not set"}.`)
    .join(" ");
  byId("reset-problem").hidden = true;
  byId("reset").showModal();
}

/** The form cannot be sent meanwhile, and shows what went wrong. */
async function inForm(job) {
  awaited += 1;
  byId("reset-problem").hidden = true;
  show(store);
  try {
    await job();
  } catch (error) {
    const problem = capital(explain(error).replace(/^(settings|request): /, ""));
    Object.assign(byId("reset-problem"), { textContent: problem, hidden: false });
  }
  awaited -= 1;
  show(store);
}

async function takeScenarioDefaults() {
  const { scenario, loop, drones } = form.elements;
  const name = scenario.value;
  loop.indeterminate = true; // until the answer, or until the operator decides
  const defaults = await get("scenario_defaults", { name });
  if (name !== scenario.value) return;
  if (loop.indeterminate) Object.assign(loop, { checked: defaults.loop, indeterminate: false });
  if (drones.valueAsNumber > (defaults.most_drones ?? Infinity)) drones.value = defaults.most_drones;
}

async function submitReset(event) {
  event.preventDefault();
  const { scenario, model, backstop, drones, seed, loop, advised, adviser, threshold } = form.elements;
  const setup = {
    scenario: scenario.value,
    model: model.value,
    backstop: backstop.value,
    drones: drones.valueAsNumber,
    seed: seed.valueAsNumber,
    loop: loop.checked,
    ...(advised.checked
      ? { adviser: adviser.value, advice: { threshold: threshold.valueAsNumber } }
      : { adviser: "off" }),
  };
  await inForm(async () => {
    await post("reset", setup, RESET_TIMEOUT_MS);
    byId("reset").close();
  });
}

export function mountSimulation() {
  on("run frame failure", show);
  byId("pause").onclick = () => setPace({ paused: !store.frame.paused });
  byId("speed").onchange = ({ target }) => target.value && setPace({ speed: Number(target.value) });
  byId("open-reset").onclick = openReset;
  byId("reset-cancel").onclick = () => byId("reset").close();
  form.elements.advised.onchange = enableAdviser;
  form.elements.scenario.onchange = () => inForm(takeScenarioDefaults);
  form.onsubmit = submitReset;
}
