// The pieces of a turn: messages, files, tool calls, diffs and text.

import { el, icon, markup } from "./dom.js";
import { request } from "./server.js";

const PICTURE = /\.(png|jpe?g|gif|webp)$/i;
const STATES = { failed: "failed", stopped: "stopped", unknown: "outcome unknown" };
const ANSWERS = { once: "Allowed", conversation: "Allowed here", schedule: "Allowed for this schedule", always: "Always allowed", no: "Declined" };

const fileAddress = (file) => `api/files/${file.id}`;

/** Fetches a file from the log, so that an edited message can carry it again. */
export async function fetched(file) {
  const response = await fetch(fileAddress(file));
  if (!response.ok) throw new Error(await response.text());
  return new File([await response.blob()], file.name);
}

export function size(bytes) {
  return bytes < 1000 ? `${bytes} B` : bytes < 1e6 ? `${Math.round(bytes / 1000)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** A file in the log, which has an `id`, or one that is still in the browser. */
export function fileNode(file) {
  const href = file.id && fileAddress(file);
  const chip = el("a.file", { href, download: file.name }, icon("file"), el("span", {}, file.name), el("small", {}, size(file.size)));
  if (!PICTURE.test(file.name)) return chip;
  const src = href ?? URL.createObjectURL(file);
  const image = el("img", { src, alt: file.name, onload: () => href || URL.revokeObjectURL(src), onerror: () => node.replaceWith(chip) });
  const node = el("a.picture", { href, target: "_blank", title: file.name }, image);
  return node;
}

export function bubble({ text, files = [] }, ...below) {
  return el("div.said", {},
    files.length && el("div.files", {}, ...files.map(fileNode)),
    text && el(text.startsWith(",") ? "div.bubble.command" : "div.bubble", { dir: "auto" }, text),
    ...below);
}

export function partNode(run, part, old) {
  switch (part.kind) {
    case "text": return markup(old ?? el("div.prose"), part.html);
    case "heard": return bubble(part);
    case "notice": return el("p.notice", {}, part.text);
    case "file": return el("figure", {}, fileNode(part.file), part.text && el("figcaption", {}, part.text));
    case "call": return call(run, part, old);
    case "diff": return diff(part);
    case "question": return el("p.asked", {}, el("span", {}, part.text), el("b", {}, ANSWERS[part.answer] ?? part.answer));
  }
}

function call(run, part, old) {
  const body = el("div.unfolded");
  const mark = part.state === "running" ? el("i.spinner", { role: "img", "aria-label": "running" }) : el("small", {}, STATES[part.state]);
  const node = el(`details.step.${part.state}`, { open: old?.open, ontoggle: () => node.open && unfold(body, run, part.id) },
    el("summary", {}, icon("right"), el("b", {}, part.name), el("code", {}, part.subject), mark), body);
  return node;
}

async function unfold(body, run, id) {
  try {
    const { blocks, images } = await request(`calls/${run}/${id}`);
    body.replaceChildren(
      ...blocks.flatMap(({ title, html }) => [el("h4", {}, title), markup(el("div"), html)]),
      ...images.map((path) => el("img", { src: `../${path}`, alt: "An image in the result" })));
  } catch (error) {
    body.replaceChildren(el("p.notice", {}, `This cannot be shown now. ${error.message}`));
  }
}

function diff({ name, added, removed, cut, html }) {
  const more = cut ? "…" : "";
  return el("details.step.diff", { open: added + removed <= 12 && !cut },
    el("summary", {}, icon("right"), el("b", {}, "diff"), el("code", {}, name),
      el("small", {}, el("ins", {}, `+${added}${more}`), " ", el("del", {}, `−${removed}${more}`))),
    markup(el("div.unfolded"), html));
}
