// Messages that Tamago has yet to confirm. The browser keeps them through a reload or a restart,
// and each has a key of its own, so sending one again can never make a second turn.

import { randomHex, sleep } from "./dom.js";
import { Refused, request } from "./server.js";

const RETRY_PAUSE = 1000;
const FRESH = 3600_000;
const STALE = "This was written over an hour ago, and has not been sent.";

export const newKey = () => `webchat-${randomHex(16)}`;

export class Unsent {
  /** Oldest first. One that is `stored` stays until the conversation shows it. */
  messages = [];
  #database = null;
  #sending = false;

  constructor(onChange) {
    this.onChange = onChange;
  }

  /** Takes up what an earlier tab left. Each log, named by `home`, has a store of its own. */
  async open(home) {
    const opening = indexedDB.open(`unsent-${home}`);
    opening.onupgradeneeded = () => opening.result.createObjectStore("messages", { keyPath: "key" });
    this.#database = await outcome(opening);
    const left = await outcome(this.#store().getAll());
    for (const message of this.messages) if (!message.stored) this.#store().put(message);
    this.messages = [...left, ...this.messages].sort((a, b) => a.at - b.at);
    this.#sendAll();
  }

  add(chat, fields) {
    const at = Math.max(Date.now(), (this.messages.at(-1)?.at ?? 0) + 1);
    const message = { key: newKey(), chat, at, files: [], ...fields };
    this.messages.push(message);
    this.#sendAll();
    this.#store()?.put(message);
  }

  sendAgain(message) {
    Object.assign(message, { problem: "", at: Date.now() });
    this.#store()?.put(message);
    this.#sendAll();
  }

  discard(message) {
    this.messages = this.messages.filter((each) => each !== message);
    this.#store()?.delete(message.key);
    this.onChange();
  }

  /** Lets go of the messages that were stored before the conversation was last read. */
  settle(read) {
    this.messages = this.messages.filter((message) => !(message.stored < read));
  }

  #store() {
    return this.#database?.transaction("messages", "readwrite").objectStore("messages");
  }

  async #sendAll() {
    setTimeout(this.onChange);
    if (this.#sending) return;
    this.#sending = true;
    for (let next; (next = this.messages.find((each) => !each.stored && !each.problem)); ) {
      await this.#send(next);
      this.onChange();
    }
    this.#sending = false;
  }

  async #send(message) {
    const { key, chat, text, edits, answers } = message;
    try {
      // What was meant an hour ago, a command above all, may no longer be.
      if (Date.now() - message.at > FRESH) throw new Refused(STALE);
      const files = message.files.length ? await Promise.all(message.files.map(encoded)) : [];
      await request(`chats/${chat}/messages`, { key, text, files, edits, answers });
      message.stored = performance.now();
      this.#store()?.delete(key);
    } catch (error) {
      if (error instanceof Refused) {
        message.problem = error.message;
        this.#store()?.put(message);
      } else {
        message.delayed = true;
        this.onChange();
        await sleep(RETRY_PAUSE);
      }
    }
  }
}

function outcome(operation) {
  return new Promise((resolve, reject) => {
    operation.onsuccess = () => resolve(operation.result);
    operation.onerror = () => reject(operation.error);
  });
}

function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: reader.result.split(";base64,")[1] ?? "" });
    reader.onerror = () => reject(new Refused(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}
