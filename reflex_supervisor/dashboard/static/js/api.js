// Talks to the server, with the operator's token if the address brought one.

const READ_TIMEOUT_MS = 4000;
const CHANGE_TIMEOUT_MS = 8500; // by then the server and the backstop have dropped what they had not carried out

let serverAheadS = null; // its clock less ours

// Kept for this tab only, and taken out of the address so that a shared screen does not show it.
const given = new URLSearchParams(location.search).get("token");
if (given) {
  sessionStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname);
}
const token = sessionStorage.getItem("token");
const headers = token ? { authorization: `Bearer ${encodeURIComponent(token)}` } : {};

export class Refusal extends Error {}

async function call(path, options) {
  const response = await fetch(`api/${path}`, { headers, ...options });
  if (!response.ok) throw new Refusal((await response.json()).message);
  return response;
}

export async function get(path, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== null && value !== ""));
  const answer = await (await call(`${path}?${search}`, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) })).json();
  if ("server_s" in answer) serverAheadS = answer.server_s - performance.now() / 1000;
  return answer;
}

/** A change is dated, so that the server can refuse one that reaches it late. */
export async function post(path, body = {}, timeoutMs = CHANGE_TIMEOUT_MS) {
  const options = { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(timeoutMs) };
  return (await call(`${path}?sent_s=${serverAheadS + performance.now() / 1000}`, options)).json();
}

export async function download(path) {
  const response = await call(path);
  const link = document.createElement("a");
  link.download = response.headers.get("content-disposition").split('"')[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

export const explain = (error) => (error instanceof Refusal ? error.message : "the server did not answer");
