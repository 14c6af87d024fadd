// The box in which a message is written: its files, its draft, an edit, and the list of commands.

import { $, el, iconButton, isComposing, sync } from "./dom.js";
import { fileNode, size } from "./parts.js";

const text = $("text");

/** On a touch screen Enter makes a new line, and focus would bring up the keyboard unasked. */
const touch = matchMedia("(pointer: coarse)");

export class Composer {
  about = { commands: [], mostFiles: Infinity, mostBytes: Infinity };
  #chat = "";
  #files = [];
  #edits = "";
  #offered = [];
  #chosen = 0;
  /** The text and files of each conversation's unsent draft. Only the text outlives a reload. */
  #drafts = new Map();

  /** `actions` has `send`, `editLast` and `complain`. */
  constructor(actions) {
    this.actions = actions;
    $("composer").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#submit();
    });
    text.addEventListener("keydown", (event) => this.#key(event));
    text.addEventListener("input", () => this.#changed());
    $("cancel-edit").addEventListener("click", () => this.dismiss());
    $("attach").addEventListener("click", () => $("picker").click());
    $("picker").addEventListener("change", ({ target }) => {
      this.#attach(target.files);
      target.value = "";
    });
    document.addEventListener("paste", (event) => {
      // A spreadsheet puts a picture of its cells beside their text, and the text is what is meant.
      if (event.clipboardData.types.includes("text/html") && event.clipboardData.getData("text/plain")) return;
      this.#takeFiles(event, event.clipboardData);
    });
    document.addEventListener("drop", (event) => this.#takeFiles(event, event.dataTransfer));
    document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  }

  /** Turns to a conversation, with what was last typed there and not sent. */
  open(chat) {
    this.#chat = chat;
    this.fill(this.#drafts.get(chat) ?? { text: localStorage.getItem(`draft ${chat}`) ?? "" });
  }

  /** Takes back a message that was not sent, and puts it before whatever has been written since. */
  takeBack(message) {
    const words = [message.text, text.value].filter(Boolean).join("\n\n");
    this.fill({ text: words, files: [...message.files, ...this.#files], edits: message.edits });
  }

  fill({ text: words = "", files = [], edits = "" }) {
    [text.value, this.#files, this.#edits] = [words, files, edits];
    this.#changed();
    if (edits) text.focus();
    else this.focus();
  }

  focus() {
    if (!touch.matches) text.focus();
  }

  /** Closes the list of commands, or else cancels an edit. Tells whether there was either. */
  dismiss() {
    const offering = this.#offered.length;
    if (!offering && !this.#edits) return false;
    if (offering) this.#offer([]);
    else this.open(this.#chat);
    return true;
  }

  showWorking(working) {
    if (!working && document.activeElement === $("stop")) text.focus();
    $("stop").hidden = !working;
    text.placeholder = working ? "Steer the turn under way" : "Message Tamago";
  }

  #submit() {
    const words = text.value.toWellFormed().replace(/^\s*\n/, "").trimEnd();
    const message = { text: this.#withComma(words), files: this.#files, edits: this.#edits };
    if (!message.text && !message.files.length) return;
    if (!this.#edits) this.#keepDraft({ text: "", files: [] });
    // First, so that the message is on its way while the page is laid out.
    this.actions.send(message);
    this.open(this.#chat);
  }

  /** Makes `/new` the command `,new`. A path, or a word that names no command, stays as it is. */
  #withComma(words) {
    const name = words.match(/^\/(\S+)/)?.[1].toLowerCase();
    return this.about.commands.some(([each]) => each === name) ? `,${words.slice(1)}` : words;
  }

  #key(event) {
    if (isComposing(event) || event.altKey) return;
    const offered = this.#offered[this.#chosen];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const enter = event.key === "Enter" && !event.shiftKey && (!touch.matches || event.ctrlKey || event.metaKey);
    if (offered && step) this.#offer(this.#offered, (this.#chosen + step + this.#offered.length) % this.#offered.length);
    else if (offered && ((event.key === "Tab" && !event.shiftKey) || (enter && text.value.slice(1).toLowerCase() !== offered[0]))) this.#complete(offered);
    else if (enter) this.#submit();
    else if (step === -1 && !text.value && !this.#files.length) this.actions.editLast();
    else return;
    event.preventDefault();
  }

  #keepDraft(draft) {
    this.#drafts.set(this.#chat, draft);
    if (draft.text) localStorage.setItem(`draft ${this.#chat}`, draft.text.slice(0, 100_000));
    else localStorage.removeItem(`draft ${this.#chat}`);
  }

  #changed() {
    if (!this.#edits) this.#keepDraft({ text: text.value, files: this.#files });
    text.style.height = "auto";
    text.style.height = `${text.scrollHeight}px`;
    $("editing").hidden = !this.#edits;
    $("send").disabled = !text.value.trim() && !this.#files.length;
    sync($("attached"), this.#files, (file) => file, (file) => this.#attachedNode(file), () => "");
    // Other chats have taught people to look for commands under a slash. Completing one gives its comma.
    const typed = text.value.match(/^[,/](\w*)$/)?.[1].toLowerCase();
    this.#offer(typed === undefined ? [] : this.about.commands.filter(([name]) => name.startsWith(typed)));
  }

  #offer(commands, chosen = 0) {
    [this.#offered, this.#chosen] = [commands, chosen];
    $("commands").hidden = !commands.length;
    $("commands").replaceChildren(...commands.map((command, n) =>
      el("div", { id: `command-${n}`, role: "option", "aria-selected": String(n === chosen), onclick: () => this.#complete(command) },
        el("code", {}, `,${command[0]} ${command[1]}`), el("span", {}, command[2]))));
    text.setAttribute("aria-activedescendant", commands.length ? `command-${chosen}` : "");
    $("commands").children[chosen]?.scrollIntoView({ block: "nearest" });
  }

  #complete([name]) {
    text.value = `,${name} `;
    this.#changed();
    text.focus();
  }

  #takeFiles(event, { files }) {
    if (!files.length) return;
    event.preventDefault();
    this.#attach(files);
  }

  #attach(files) {
    const all = [...this.#files, ...files];
    const { mostFiles, mostBytes } = this.about;
    if (all.length > mostFiles) return this.actions.complain(`A message takes at most ${mostFiles} files.`);
    if (all.reduce((sum, file) => sum + file.size, 0) > mostBytes) {
      return this.actions.complain(`A message's files may take ${size(mostBytes)} in all. Put a larger one in the workspace.`);
    }
    this.#files = all;
    this.#changed();
    text.focus();
  }

  #attachedNode(file) {
    return el("div", {}, fileNode(file), iconButton("close", `Remove ${file.name}`, () => {
      this.#files = this.#files.filter((each) => each !== file);
      this.#changed();
      text.focus();
    }));
  }
}
