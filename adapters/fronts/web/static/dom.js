// Small tools for building the page. Text goes in as text; only `markup` takes the server's HTML.

export const $ = (id) => document.getElementById(id);

/** Makes an element from a name such as "p.note". Keys that begin with "on" are listeners. */
export function el(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `#i-${name}`);
  svg.append(use);
  return svg;
}

export function button(label, onclick, attributes = {}) {
  return el("button.plain", { type: "button", onclick, ...attributes }, label);
}

export function iconButton(name, label, onclick, attributes = {}) {
  return el("button.icon", { type: "button", "aria-label": label, title: label, onclick, ...attributes }, icon(name));
}

export function copyButton(text, label = "Copy") {
  const node = iconButton("copy", label, async () => {
    await navigator.clipboard.writeText(text());
    node.replaceChildren(icon("check"));
    setTimeout(() => node.replaceChildren(icon("copy")), 1200);
  });
  return node;
}

/** Fills a node with HTML that the server has rendered. Blocks that are as before stay in place. */
export function markup(node, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const blocks = [...template.content.children].map((block, n) => ({ block, n, html: block.outerHTML }));
  sync(node, blocks, ({ n }) => n, ({ block }) => (block.matches("pre") ? withCopy(block) : block), (each) => each.html);
  for (const pre of node.querySelectorAll(":not(.code) > pre")) {
    const [parent, next] = [pre.parentNode, pre.nextSibling];
    parent.insertBefore(withCopy(pre), next);
  }
  return node;
}

function withCopy(pre) {
  return el("div.code", {}, pre, copyButton(() => pre.textContent, "Copy code"));
}

/**
 * Makes a node's children those of `items`. A child is built anew only if its item's `stamp` has
 * changed, so that what is unfolded, selected or focused stays so.
 */
export function sync(parent, items, keyOf, build, stampOf = JSON.stringify) {
  const old = new Map([...parent.children].map((child) => [child.key, child]));
  const nodes = items.map((item) => {
    const [key, stamp] = [keyOf(item), stampOf(item)];
    const had = old.get(key);
    return Object.assign(had?.stamp === stamp ? had : build(item, had), { key, stamp });
  });
  const kept = new Set(nodes);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = next.nextElementSibling;
    else parent.insertBefore(node, next);
  }
}

/** Tells whether a key belongs to an input method. Safari marks the one that confirms only by its code. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

export function randomHex(bytes) {
  return [...crypto.getRandomValues(new Uint8Array(bytes))].map((n) => n.toString(16).padStart(2, "0")).join("");
}

export const sleep = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
