// Talks to Tamago: single requests, and the watch that keeps a conversation up to date.

import { sleep } from "./dom.js";

const PAGE = 20;
const HIDDEN_PAUSE = 3000;
const CROWDED_PAUSE = 400;
const RETRY_PAUSE = 1000;

/** A browser has six connections to a server. So few tabs may hold one open, and the others ask at intervals. */
const WAITING_TABS = 3;

/** Tamago has understood the request and said no, so sending it again would not help. */
export class Refused extends Error {}

/** This tab's link is that of a Tamago which has ended. */
export class Expired extends Error {}

export async function request(path, body, signal) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  // Under the page's own policy, some browsers would hide the origin that the server checks.
  const response = await fetch(`api/${path}`, { signal, referrerPolicy: "same-origin", ...(body && post) });
  if (response.ok) return response.json();
  const Kind = response.status === 401 ? Expired : response.status < 500 ? Refused : Error;
  throw new Kind(await response.text());
}

/** One conversation as the server has it. `onChange` gets the time at which its news was asked for. */
export class Watch {
  turns = new Map();
  state = { order: [], waiting: [], questions: [], jobs: [], drafts: {}, seen: "", listed: "" };
  loaded = false;
  #count = PAGE;
  #closed = false;
  #asking = new AbortController();

  constructor(chat, onChange, onTrouble) {
    Object.assign(this, { chat, onChange, onTrouble });
    this.#keepLooking();
  }

  close() {
    this.#closed = true;
    this.#asking.abort();
  }

  lookAgain() {
    this.state.seen = "";
    this.#asking.abort();
  }

  showEarlier() {
    this.#count = this.state.order.length + 2 * PAGE;
    this.lookAgain();
  }

  async #keepLooking() {
    while (!this.#closed) {
      const { signal } = (this.#asking = new AbortController());
      try {
        const waited = !document.hidden && (await ifFewWait(() => this.#look(signal, true)));
        if (!waited) await this.#look(signal, false);
        await pause(document.hidden ? HIDDEN_PAUSE : waited ? this.#breath() : CROWDED_PAUSE, signal);
      } catch (error) {
        if (signal.aborted) continue;
        this.state.seen = "";
        this.onTrouble(error);
        await pause(RETRY_PAUSE, signal);
      }
    }
  }

  async #look(signal, wait) {
    const { seen, listed } = this.state;
    const have = Object.fromEntries([...this.turns].map(([run, turn]) => [run, turn.stamp]));
    const asked = performance.now();
    const look = { seen, listed, have, count: this.#count, wait };
    const { turns = [], ...news } = await request(`chats/${this.chat}/look`, look, signal);
    signal.throwIfAborted();
    Object.assign(this.state, news);
    for (const turn of turns) this.turns.set(turn.run, turn);
    this.turns = new Map(this.state.order.map((run) => [run, this.turns.get(run)]));
    // New turns must not push out those that the reader has before them.
    if (this.loaded && !this.state.earlier) this.#count = Math.max(this.#count, this.turns.size + PAGE);
    else if (this.loaded) this.#count += turns.filter((turn) => !(turn.run in have) && turn.status === "running").length;
    this.loaded = true;
    this.onChange(asked);
  }

  /** The server renders a draft whole each time, so a longer one is asked for less often. */
  #breath() {
    const length = Object.values(this.state.drafts).reduce((sum, draft) => sum + draft.html.length, 0);
    return length && Math.min(25 + length / 200, 500);
  }
}

/** Does a request that waits for news, unless too many tabs are doing so. Tells whether it did. */
async function ifFewWait(ask) {
  for (let place = 0; place < WAITING_TABS; place++) {
    const asked = await navigator.locks.request(`waiting ${place}`, { ifAvailable: true }, (lock) => lock && ask().then(() => true));
    if (asked) return true;
  }
  return false;
}

function pause(milliseconds, signal) {
  if (!milliseconds || signal.aborted) return null;
  return Promise.race([sleep(milliseconds), new Promise((done) => signal.addEventListener("abort", done))]);
}
