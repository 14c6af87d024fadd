// Joins the page's parts. The address's fragment names the conversation that is open.

import { Composer } from "./composer.js";
import { $, el, isComposing, randomHex, sleep } from "./dom.js";
import { fetched } from "./parts.js";
import { follow, keepingPlace, watchScrolling } from "./scrolling.js";
import { Expired, Refused, Watch, request } from "./server.js";
import { Sidebar } from "./sidebar.js";
import { drawThread } from "./thread.js";
import { Unsent, newKey } from "./unsent.js";

const COMPLAINT_TIME = 6000;

/** There Option alone types letters, so the shortcuts take Control too. */
const MAC = navigator.platform.startsWith("Mac");

let watch = null;
let working = false;
let trouble = null;
/** The run whose reply a screen reader was last given. */
let announced = "";
const notes = { complaint: "", trouble: "", advice: "" };

const actions = {
  send(message) {
    if (/^,new$/i.test(message.text)) return startAnew();
    unsent.add(watch.chat, { ...message, quiet: /^,stop$/i.test(message.text) });
    follow();
  },
  say: (text) => actions.send({ text }),
  answer: (answers, text) => actions.send({ text, answers, quiet: true }),
  press: (button) => act("presses", { key: newKey(), button }).then(() => composer.focus()),
  switchTo: (version) => act("changes", { version }),
  async edit({ run, message }) {
    try {
      composer.fill({ text: message.text, files: await Promise.all(message.files.map(fetched)), edits: run });
    } catch (error) {
      actions.complain(`The message's files cannot be fetched. ${error.message}`);
    }
  },
  editLast() {
    const last = [...watch.turns.values()].findLast((turn) => turn.message);
    if (last && !working) actions.edit(last);
  },
  takeBack(message) {
    unsent.discard(message);
    composer.takeBack(message);
  },
  complain(text) {
    note("complaint", text);
    setTimeout(() => notes.complaint === text && note("complaint", ""), COMPLAINT_TIME);
  },
};

const unsent = new Unsent(draw);
const sidebar = new Sidebar();
const composer = new Composer(actions);
const current = () => sidebar.conversations.find(({ id }) => id === watch.chat);

async function act(path, body) {
  try {
    await request(`chats/${watch.chat}/${path}`, body);
  } catch (error) {
    actions.complain(error instanceof Refused ? error.message : "Tamago is not answering, so nothing was changed.");
  }
}

function note(kind, text) {
  notes[kind] = text ?? "";
  const shown = Object.values(notes).find(Boolean) ?? "";
  if ($("banner").textContent !== shown) $("banner").textContent = shown;
  $("banner").hidden = !shown;
}

function draw() {
  working = keepingPlace(() => drawThread(watch, unsent, actions));
  composer.showWorking(working);
  const calling = sidebar.draw(watch.chat, watch.state.conversations);
  const { title = "", archived } = current() ?? {};
  if (document.activeElement !== $("title")) $("title").value = current() ? title : "New conversation";
  $("title").disabled = $("archive").hidden = !current();
  $("archive").title = $("archive").ariaLabel = archived ? "Bring back from the archive" : "Archive";
  document.title = `${calling ? `(${calling}) ` : ""}${title ? `${title} · ` : ""}Tamago`;
}

function changed(read) {
  const wasWorking = working;
  note("trouble", (trouble = null));
  unsent.settle(read);
  draw();
  // A screen reader hears a reply once it is whole, and a question at once.
  if (wasWorking || working) announced = working ? "" : watch.state.order.at(-1);
  const news = watch.state.questions.at(-1)?.title || (watch.turns.get(announced)?.parts.at(-1)?.text ?? "");
  if ($("announcer").textContent !== news) $("announcer").textContent = news;
}

function troubled(error) {
  trouble = error;
  if (error instanceof Expired) note("trouble", "Tamago has been started anew. Open the link that it printed; nothing is lost.");
  else note("trouble", `${error instanceof TypeError ? "Tamago is not answering." : error.message} Trying again…`);
}

function openConversation() {
  const named = location.hash.match(/^#([0-9a-f]{16})$/)?.[1];
  const chat = named ?? localStorage.getItem("chat") ?? randomHex(8);
  // This also takes the token out of the address bar.
  history.replaceState(null, "", `${location.pathname}#${chat}`);
  localStorage.setItem("chat", chat);
  watch?.close();
  watch = new Watch(chat, changed, troubled);
  sidebar.slide(false);
  composer.open(chat);
  follow();
  draw();
}

function startAnew() {
  $("filter").value = "";
  location.hash = randomHex(8);
}

async function introduce() {
  const about = await request("about").catch(() => null);
  if (!about) return sleep(1000).then(introduce);
  composer.about = about;
  note("advice", about.advice);
  $("setting").replaceChildren(el("code", {}, about.model), " works in ", el("code", {}, about.workspace));
  await unsent.open(about.home);
}

function onKey(event) {
  const goTo = (step) => (location.hash = sidebar.neighbour(step) ?? watch.chat);
  const withAlt = {
    KeyN: startAnew,
    KeyK: () => (sidebar.slide(true), $("filter").select(), $("filter").focus()),
    KeyA: () => $("questions").querySelector(".choices > *")?.focus(),
    ArrowUp: () => goTo(-1),
    ArrowDown: () => goTo(1),
  };
  const plain = !event.ctrlKey && !event.metaKey;
  if (isComposing(event) || $("keys").open) return;
  if (event.altKey && event.ctrlKey === MAC && !event.metaKey && withAlt[event.code]) {
    event.preventDefault();
    withAlt[event.code]();
  } else if (event.key === "Escape") {
    if (event.target === $("title")) $("title").value = current().title;
    else if (sidebar.isOut) sidebar.slide(false);
    else if (!composer.dismiss() && working && !event.repeat && !event.target.matches("input")) actions.say(",stop");
    $("text").focus();
  } else if (plain && /^\S$/u.test(event.key) && !event.target.matches("input, textarea")) {
    $("text").focus();
  }
}

$("new").addEventListener("click", startAnew);
$("stop").addEventListener("click", () => actions.say(",stop"));
$("show-keys").addEventListener("click", () => $("keys").showModal());
$("title").addEventListener("change", ({ target }) => act("changes", { title: target.value }));
$("title").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || isComposing(event)) return;
  event.preventDefault();
  $("text").focus();
});
$("archive").addEventListener("click", async () => {
  const archived = !current().archived;
  await act("changes", { archived });
  if (archived) startAnew();
});
document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => watch.lookAgain());
addEventListener("hashchange", openConversation);

// After a restart the pages lie under a new path, which the new link's tab tells the old ones.
const tabs = new BroadcastChannel("tabs");
tabs.onmessage = ({ data: path }) => trouble && path !== location.pathname && location.replace(path + location.hash);
tabs.postMessage(location.pathname);

for (const key of MAC ? document.querySelectorAll("kbd") : []) if (key.textContent === "Alt") key.textContent = "⌃⌥";
watchScrolling(() => watch.showEarlier());
openConversation();
introduce();
