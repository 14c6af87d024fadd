// Every page works without this file. It adds live updates, and moves the slider without a reload.
"use strict";

const root = document.body.dataset.root;
const slider = document.getElementById("at");
const PULSE_MS = 1000;
let seen = document.body.dataset.pulse;
let wanted = null;
let loading = false;
let tapped = false;

// The cookie has taken over, so the token can leave the address bar and the history.
const here = new URL(location);
here.searchParams.delete("token");
history.replaceState(null, "", here);

// Brings each changed [data-region] up to date. One request at a time, and the last wish wins.
async function show(url) {
  wanted = url;
  if (loading) return;
  loading = true;
  try {
    while (wanted) {
      const asked = wanted;
      wanted = null;
      // The header tells a replay's page not to replay again.
      const answer = await fetch(asked, { headers: { "Tamago-Update": "1" } });
      if (answer.status === 401) return;
      const html = await answer.text();
      adopt(new DOMParser().parseFromString(html, "text/html"), asked !== location.href);
      if (!wanted) history.replaceState(null, "", asked);
    }
  } finally {
    loading = false;
  }
}

function adopt(page, moved) {
  seen = page.body.dataset.pulse;
  document.title = page.title;
  if (page.body.className !== document.body.className) return location.reload();
  const atEnd = innerHeight + scrollY > document.body.scrollHeight - 40;
  for (const fresh of page.querySelectorAll("[data-region]")) {
    const old = document.getElementById(fresh.id);
    for (const fold of old.querySelectorAll("details[id]")) {
      page.getElementById(fold.id)?.toggleAttribute("open", fold.open);
    }
    if (old.innerHTML === fresh.innerHTML) continue;
    const focused = old.contains(document.activeElement) && document.activeElement.id;
    old.replaceChildren(...fresh.childNodes);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }
  if (slider) {
    slider.max = page.getElementById("at").max;
    if (!wanted) slider.value = page.getElementById("at").value;
    fillSlider();
  }
  if (moved || (slider ? !location.search : atEnd)) reveal();
  if (tapped && !wanted) revealStep();
  searchOn();
}

// A page searches only so many runs, so this adds what the next ones find until the list is full.
// The address stays, and a reload starts from the newest run again.
async function searchOn() {
  const link = document.querySelector("a[data-onward]");
  const list = document.querySelector(".rows");
  if (!link || link.ariaBusy || list.children.length >= link.dataset.onward) return;
  link.ariaBusy = "true";
  const html = await (await fetch(link.href)).text();
  if (!link.isConnected) return;
  const next = new DOMParser().parseFromString(html, "text/html");
  list.querySelector(".empty")?.remove();
  if (list.children.length) next.querySelector(".empty")?.remove();
  list.append(...next.querySelectorAll(".rows > li"));
  link.replaceWith(...next.querySelectorAll("a[data-onward]"));
  searchOn();
}

// Copies the whole text, of which the page may show only the start.
async function copy(button) {
  const whole = fetch(button.dataset.copy)
    .then((answer) => (answer.ok ? answer.text() : Promise.reject(answer.status)))
    .then((text) => new Blob([text], { type: "text/plain" }));
  const written = navigator.clipboard.write([new ClipboardItem({ "text/plain": whole })]);
  button.dataset.outcome = await written.then(() => "Copied", () => "Not copied");
  setTimeout(() => delete button.dataset.outcome, 2 * PULSE_MS);
}

function fillSlider() {
  slider?.style.setProperty("--done", `${(100 * (slider.value - 1)) / (slider.max - 1 || 1)}%`);
}

function reveal() {
  for (const row of document.querySelectorAll(".chosen")) {
    const list = row.closest(".scroll");
    const top = row.offsetTop - list.scrollTop;
    if (top < 0 || top > list.clientHeight - row.offsetHeight) list.scrollTop += top - list.clientHeight / 2;
  }
  if (document.body.className === "conversation") scrollTo(0, document.body.scrollHeight);
}

// On a narrow screen the step lies below the lists.
function revealStep() {
  tapped = false;
  const step = document.getElementById("step");
  if (step.offsetLeft === document.getElementById("timeline").offsetLeft) step.scrollIntoView();
}

async function pulse() {
  const light = document.getElementById("live");
  try {
    if (!document.hidden) {
      const answer = await fetch(`${root}/pulse`);
      if (!answer.ok) throw new Error(answer.statusText);
      if ((await answer.text()) !== seen && !loading) await show(location.href);
      light.textContent = light.className = "live";
    }
  } catch {
    light.textContent = light.className = "offline";
  }
  setTimeout(pulse, PULSE_MS);
}

// At its far end the slider names no event, so the page goes on following the run.
slider?.addEventListener("input", () => {
  fillSlider();
  show(location.origin + location.pathname + (slider.value === slider.max ? "" : `?at=${slider.value}`));
});

document.addEventListener("click", (event) => {
  if (event.target.matches("[data-copy]")) return copy(event.target);
  const link = event.target.closest("a[data-move]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const choosesStep = link.closest("#steps, #agents") && !link.matches(".more");
  tapped = Boolean(choosesStep);
  show(link.href);
});

fillSlider();
reveal();
searchOn();
pulse();
