// A slip of the hand does no harm: a double click acts once, and nothing is sent while the server is away.

import { store } from "./store.js";

/** Whether a change could reach the server, and would be allowed there. */
export const mayAct = ({ run, failure } = store) => Boolean(run?.operator) && !failure;

export const mayCommand = (known = store) => mayAct(known) && known.frame?.phase === "live";

/** The second click may land on whatever the first one brought up, so it is dropped for every button at once. */
export function mountPresses() {
  const dropRepeat = (event) => {
    if (event.target.closest?.("button:not([data-repeats])") && (event.detail > 1 || (event.repeat && event.key === "Enter"))) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  for (const type of ["click", "keydown"]) addEventListener(type, dropRepeat, { capture: true });
}
