// Building the page. Strings only ever become text nodes, so users' text stays text.

export const byId = (id) => document.getElementById(id);

/** `el("p.quiet", {title}, "text", child)`. Children that are null, false or empty are left out. */
export function el(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes.filter(Boolean));
  node.append(...children.flat().filter(Boolean));
  return node;
}

const shownKeys = new WeakMap();

/** Rebuilds a node's children only when `key` has changed, so that clicks, focus and playback survive updates. */
export function refill(node, key, build) {
  const text = JSON.stringify(key);
  if (shownKeys.get(node) === text) return;
  shownKeys.set(node, text);
  node.replaceChildren(...[build()].flat().filter(Boolean));
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Keeps one child of `parent` for each item, in order, making only those that are missing. */
export function syncChildren(parent, items, keyOf, create, update = () => {}) {
  const keys = items.map(keyOf);
  const kept = new Map();
  for (const child of [...parent.children]) {
    if (keys.includes(child.dataset.key)) kept.set(child.dataset.key, child);
    else child.remove();
  }
  items.forEach((item, index) => {
    const child = kept.get(keys[index]) ?? create(item);
    child.dataset.key = keys[index];
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
    update(child, item, index);
  });
}

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

let toastTimer;

export function toast(text, failed = false) {
  Object.assign(byId("toast"), { textContent: text, hidden: false, className: failed ? "failed" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), failed ? 10000 : 3000);
}

/** Resolves to the typed text, or to null if cancelled. With no `maxLength` it only asks yes or no. */
export function ask(question, accept, { maxLength = 0, value = "" } = {}) {
  const [dialog, field] = [byId("prompt"), byId("prompt-text")];
  byId("prompt-question").textContent = question;
  byId("prompt-accept").textContent = accept;
  Object.assign(field, { hidden: !maxLength, required: maxLength > 0, maxLength, value });
  dialog.returnValue = "";
  dialog.showModal();
  field.select();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue ? field.value : null)));
}

export async function copy(text) {
  await navigator.clipboard.writeText(text);
  toast(`Copied: ${text}`);
}
