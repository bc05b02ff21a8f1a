// Builds the page from text nodes only, so that no name or model reply can become markup.

export const byId = (id) => document.getElementById(id);

/** `kind` is a tag with any classes, such as "span.badge.warn". Empty children are left out. */
export function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".").filter(Boolean);
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function meter(share) {
  const fill = make("i");
  fill.style.width = `${100 * share}%`;
  return make("span.meter", fill);
}

/** `options` holds [value, label] pairs. */
export function setOptions(select, options, chosen = "") {
  select.replaceChildren(...options.map(([value, label]) => new Option(label, value)));
  select.value = chosen;
}

/** Keeps the rows that are still listed, so that a click or the focus survives an update. */
export function syncRows(parent, items, keyOf, build) {
  const old = new Map([...parent.children].map((row) => [row.key, row]));
  const keys = items.map(keyOf);
  const wanted = new Set(keys);
  for (const row of old.values()) if (!wanted.has(row.key)) row.remove();
  let next = parent.firstChild;
  items.forEach((item, index) => {
    const row = old.get(keys[index]) ?? Object.assign(build(item), { key: keys[index] });
    if (row === next) next = next.nextSibling;
    else parent.insertBefore(row, next);
  });
}

let toastTimer;

/** `look` is "warn" or "bad", which stay longer, or "pending", which stays until the next. */
export function toast(message, look = "") {
  Object.assign(byId("toast"), { textContent: message, className: look, hidden: false });
  clearTimeout(toastTimer);
  if (look !== "pending") toastTimer = setTimeout(() => (byId("toast").hidden = true), look ? 10000 : 3000);
}
