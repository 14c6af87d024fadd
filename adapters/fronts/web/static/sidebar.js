// The list of conversations, and which of them have news that this browser has not shown.

import { $, el, isComposing, sync } from "./dom.js";

const MOST_SHOWN = 300;
const DAY = 86_400_000;
const MARKS = { parked: "Needs your answer", running: "Working", waiting: "Waiting for the model", unread: "New" };

export class Sidebar {
  conversations = [];
  #chat = "";

  constructor() {
    $("filter").addEventListener("input", () => this.draw());
    $("filter").addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || isComposing(event)) return;
      event.preventDefault();
      $("conversations").querySelector("a")?.click();
    });
    $("show-archived").addEventListener("click", ({ target }) => {
      target.ariaPressed = String(target.ariaPressed !== "true");
      this.draw();
    });
    $("menu").addEventListener("click", () => this.slide(true));
    $("shade").addEventListener("click", () => this.slide(false));
    $("conversations").addEventListener("click", () => this.slide(false));
  }

  get isOut() {
    return $("menu").ariaExpanded === "true";
  }

  /** On a narrow screen the list lies over the conversation. */
  slide(out) {
    $("menu").ariaExpanded = String(out);
    if (out) $("new").focus();
  }

  /** Gives the id of the conversation so many places down the list. */
  neighbour(step) {
    const listed = this.#listed();
    return listed[listed.findIndex(({ id }) => id === this.#chat) + step]?.id;
  }

  /** Draws the list, and gives how many conversations call for a look. */
  draw(chat = this.#chat, conversations = this.conversations) {
    [this.#chat, this.conversations] = [chat, conversations];
    const read = this.#noteRead();
    const markOf = ({ id, state, news }) => state || (news > (read[id] ?? Infinity) ? "unread" : "");
    const rows = this.#listed().slice(0, MOST_SHOWN).flatMap((each, n, all) => {
      const row = { id: each.id, title: each.title, mark: markOf(each), current: each.id === chat };
      const period = periodOf(each.at);
      return n && period === periodOf(all[n - 1].at) ? [row] : [{ id: `${period} ${n}`, period }, row];
    });
    sync($("conversations"), rows, ({ id }) => id, rowNode);
    return conversations.filter((each) => ["parked", "unread"].includes(markOf(each))).length;
  }

  #listed() {
    const words = $("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length) return this.conversations.filter(({ title }) => words.every((word) => title.toLowerCase().includes(word)));
    return this.conversations.filter(({ archived }) => String(Boolean(archived)) === $("show-archived").ariaPressed);
  }

  /** What was there before this browser first saw a conversation counts as read. */
  #noteRead() {
    const before = localStorage.getItem("read") ?? "{}";
    const read = JSON.parse(before);
    for (const { id, news } of this.conversations) {
      if (!(id in read) || (id === this.#chat && !document.hidden)) read[id] = news;
    }
    if (JSON.stringify(read) !== before) localStorage.setItem("read", JSON.stringify(read));
    return read;
  }
}

function rowNode({ id, period, title, mark, current }) {
  if (period) return el("h2", {}, period);
  return el("a", { href: `#${id}`, title, "aria-current": current && "page" },
    el("span", { dir: "auto" }, title || "Untitled"),
    mark && el(`i.mark.${mark}`, { role: "img", "aria-label": MARKS[mark], title: MARKS[mark] }));
}

function periodOf(at) {
  const days = Math.ceil((new Date().setHours(0, 0, 0, 0) - at) / DAY);
  return days <= 0 ? "Today" : days === 1 ? "Yesterday" : days <= 7 ? "Last 7 days" : "Earlier";
}
