// The controls that only a simulation has: speed, pause, and Reset with another set-up.

import { explain, post } from "./api.js";
import { byId, setOptions, setText, toast } from "./dom.js";
import { on, store } from "./store.js";
import { adviserName, capital } from "./words.js";

const form = byId("reset-form");
let shownSpeed;

const setPace = (pace) => post("pace", pace).catch((error) => toast(capital(explain(error)), true));

function show({ run, frame }) {
  if (!run) return;
  byId("pace").hidden = !run.controls.includes("pace");
  byId("open-reset").hidden = !run.reset;
  byId("open-reset").disabled = !run.operator;
  byId("pause").disabled = byId("speed").disabled = !run.operator || frame?.phase !== "live";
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
  showAdviser(store.run);
  byId("providers").textContent = Object.entries(keys)
    .map(([name, isSet]) => `${name} is ${isSet ? "set" : "not set"}.`)
    .join(" ");
  byId("reset-problem").hidden = true;
  byId("reset").showModal();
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
  byId("reset-go").disabled = true;
  try {
    await post("reset", setup);
    byId("reset").close();
  } catch (error) {
    Object.assign(byId("reset-problem"), { textContent: explain(error), hidden: false });
  }
  byId("reset-go").disabled = false;
}

export function mountSimulation() {
  on("run frame", show);
  byId("pause").onclick = () => setPace({ paused: !store.frame.paused });
  byId("speed").onchange = ({ target }) => target.value && setPace({ speed: Number(target.value) });
  byId("open-reset").onclick = openReset;
  byId("reset-cancel").onclick = () => byId("reset").close();
  form.elements.advised.onchange = enableAdviser;
  form.onsubmit = submitReset;
}
