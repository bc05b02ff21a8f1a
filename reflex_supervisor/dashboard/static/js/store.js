// What the page knows, and who wants to hear of a change.

export const store = {
  run: null, // fixed for a run
  ground: null, // its terrain and picture, if it has either
  frame: null, // the fleet at one moment
  drones: [], // that frame, a drone at a time
  details: null, // counters, log and charts
  time: null, // the moment asked for in a recording; null for the newest
  jumped: false, // announced when the details of that moment are wanted at once
  problems: [], // why a recording is incomplete
  failure: null, // why the server cannot be read
  answeredAt: 0,
  focus: { drone: 0, decision: null, only_drone: false, verdict: "", text: "", whole_run: false, rows: 50 },
  pinnedAt: 0, // the time of the decision in focus
};

const changes = new EventTarget();

export function on(names, listener) {
  for (const name of names.split(" ")) changes.addEventListener(name, () => listener(store));
}

export function update(values) {
  Object.assign(store, values);
  for (const name of Object.keys(values)) changes.dispatchEvent(new Event(name));
}

export const refocus = (values) => update({ focus: { ...store.focus, ...values } });

export const select = (drone, decision = null) => refocus({ drone, decision });

export const indexOf = (name) => store.run.scenario.drones.findIndex((drone) => drone.name === name);
