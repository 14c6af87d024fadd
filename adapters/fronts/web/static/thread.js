// Draws a conversation: its turns, the messages that wait, its open questions and its jobs.

import { $, button, copyButton, el, icon, iconButton, markup, sync } from "./dom.js";
import { bubble, partNode } from "./parts.js";

const time = new Intl.DateTimeFormat([], { timeStyle: "short" });
const dayAndTime = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

/** The version of a message that was last asked for, and with which arrow. */
let stepped = null;

/** Tells whether a turn is at work. `actions` has `say`, `edit`, `switchTo`, `press`, `answer` and `takeBack`. */
export function drawThread(watch, unsent, actions) {
  const { drafts, waiting, questions, jobs, earlier } = watch.state;
  const turns = [...watch.turns.values()];
  const taken = new Set(turns.flatMap((turn) => turn.keys));
  const queued = waiting.filter(({ key }) => !taken.has(key));
  for (const { key } of queued) taken.add(key);
  const own = unsent.messages.filter((each) => each.chat === watch.chat && !taken.has(each.key) && (each.problem || !each.quiet));
  const working = turns.some((turn) => turn.status === "running");
  const asking = (turn) => questions.some(({ key }) => key.startsWith(turn.run));
  // `,undo` takes back the last turn that memory holds, which a command such as `,diff` is not.
  const last = turns.findLast((turn) => !turn.undone && turn.remembered);
  const idle = !working && !queued.length;
  const approving = questions.some(({ buttons }) => Object.keys(buttons).length);
  const delay = approving ? "Waiting for your answer below" : working ? "Waiting for the next step" : "";

  const shown = turns.map((turn) => ({ turn, draft: drafts[turn.run], asking: asking(turn), last: idle && turn === last }));
  sync($("turns"), shown, ({ turn }) => turn.run, (item, old) => turnNode(item, old, actions),
    ({ turn, draft, asking, last }) => [turn.stamp, draft?.after, draft?.html, asking, last].join());
  sync($("waiting"), [...queued, ...own], ({ key }) => key, (message) => waitingNode(message, delay, unsent, actions),
    ({ problem, delayed }) => [problem, delayed, delay].join());
  sync($("questions"), questions, ({ key }) => key, (question) => questionNode(question, actions));
  sync($("jobs"), jobs, ({ id }) => id, (job) => jobNode(job, actions));
  $("earlier").hidden = !earlier;
  $("welcome").hidden = Boolean(turns.length || queued.length || own.length || !watch.loaded);
  $("thread").classList.toggle("busy", !idle);
  return working;
}

function turnNode({ turn, draft, asking, last }, old, actions) {
  const node = old ?? el("article", {}, el("div"), el("div.parts"), el("div"));
  const [head, body, foot] = node.children;
  node.className = `turn ${turn.status}${turn.undone ? " undone" : ""}`;
  sync(head, [turn], () => "", () => opening(turn, actions), () => turn.versions.join());
  // A draft gives way to whatever the log has recorded since its request.
  const drafting = draft && turn.status === "running" && !(turn.parts.at(-1)?.id > draft.after);
  const parts = turn.parts.filter((part) => part.kind !== "question" || "answer" in part);
  if (drafting) parts.push({ kind: "text", html: draft.html });
  sync(body, parts.map((part, n) => ({ ...part, n })), ({ kind, id, n }) => (kind === "text" ? `text ${n}` : id),
    (part, had) => partNode(turn.run, part, had));
  const quiet = asking || drafting || parts.at(-1)?.state === "running";
  sync(foot, [turn], () => "", () => (turn.status === "running" ? progress(quiet) : footer(turn, last, actions)),
    () => [turn.status, turn.undone, last, quiet].join());
  return node;
}

function opening(turn, actions) {
  if (!turn.message) return el("p.cause", {}, icon("clock"), turn.cause);
  const [at, count] = [turn.versions.indexOf(turn.run), turn.versions.length];
  const step = (name, label, to) => {
    const onclick = () => {
      stepped = { to, name };
      actions.switchTo(to);
    };
    const arrow = iconButton(name, label, onclick, { disabled: !to });
    // The arrow that was pressed has gone with its version, so this version's takes the focus.
    const follows = stepped?.to === turn.run && (stepped.name === name || [0, count - 1].includes(at));
    if (follows && to) {
      stepped = null;
      queueMicrotask(() => arrow.focus());
    }
    return arrow;
  };
  return bubble(turn.message, el("div.tools", {},
    count > 1 && el("span.versions", {},
      step("left", "Previous version", turn.versions[at - 1]), `${at + 1}/${count}`, step("right", "Next version", turn.versions[at + 1])),
    copyButton(() => turn.message.text, "Copy message"),
    iconButton("edit", "Edit", () => actions.edit(turn))));
}

function progress(quiet) {
  return quiet ? el("div.tools") : el("div.tools.thinking", { role: "img", "aria-label": "Working" }, el("i"), el("i"), el("i"));
}

function footer(turn, last, actions) {
  const text = turn.parts.filter((part) => part.kind === "text").map((part) => part.text).join("\n\n");
  const today = new Date(turn.at).toDateString() === new Date().toDateString();
  const cost = turn.cost ? `$${turn.cost.toFixed(turn.cost < 0.1 ? 4 : 2)}` : "";
  const facts = [turn.undone && "Undone", (today ? time : dayAndTime).format(turn.at), turn.model, cost];
  const acted = turn.parts.some((part) => part.kind === "call");
  return el("div.tools", {},
    text && copyButton(() => text, "Copy reply"),
    last && acted && button("Changes", () => actions.say(",diff"), { title: "Show what this turn changed in files" }),
    last && button("Undo", () => actions.say(",undo"), { title: "Take back this turn and its changes" }),
    last && turn.message && button("Retry", () => actions.say(",retry"), { title: "Undo this turn and run it again" }),
    el("a.run", { href: `../runs/${turn.run}`, target: "_blank", title: "Open this run in the inspector" }, "Run"),
    el("small", {}, facts.filter(Boolean).join(" · ")));
}

function waitingNode(message, delay, unsent, actions) {
  if (message.problem) {
    return bubble(message, el("div.tools.problem", { role: "alert" }, el("small", {}, message.problem),
      button("Send again", () => unsent.sendAgain(message)),
      button("Edit", () => actions.takeBack(message)),
      button("Discard", () => unsent.discard(message))));
  }
  const state = message.delayed && !message.stored ? "Not sent yet. It will be when Tamago is back." : delay;
  return bubble(message, el("div.tools", {}, el("small", {}, state)));
}

function questionNode({ key, title, html, buttons }, actions) {
  // The second click of a double click must not answer the next question, which takes this place.
  const choices = Object.entries(buttons).map(([label, data], n) =>
    el(n ? "button" : "button.primary", { type: "button", onclick: ({ detail }) => detail < 2 && actions.press(data) }, label));
  const field = el("input", { "aria-label": "Your answer", dir: "auto", placeholder: "Your answer", required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    actions.answer(key, field.value);
    field.value = "";
  };
  return el("form.question", { "aria-label": title || "A question", onsubmit },
    title && el("h3", {}, title),
    markup(el("div.prose"), html),
    el("div.choices", {}, ...(choices.length ? choices : [field, el("button.primary", {}, "Answer")])));
}

function jobNode({ id, title, at }, actions) {
  return el("div.job", {}, el("i.spinner"), el("code", { title }, title), el("small", {}, `since ${time.format(at)}`),
    button("Output", () => actions.say(`,jobs read ${id}`)),
    button("Stop job", () => actions.say(`,jobs stop ${id}`)));
}
