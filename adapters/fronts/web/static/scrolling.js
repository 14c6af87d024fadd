// Keeps the latest message in view, unless the reader has scrolled away from it.

import { $ } from "./dom.js";

const NEAR = 40;
const scroller = $("scroller");
let following = true;
let lastTop = 0;

export function follow() {
  following = true;
  $("to-end").hidden = true;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

/** Runs a change of the thread, and leaves what the reader sees where it was. */
export function keepingPlace(change) {
  const first = $("turns").firstElementChild;
  const before = first?.offsetTop;
  const result = change();
  if (following) follow();
  else if (first?.isConnected) scroller.scrollTop += first.offsetTop - before;
  return result;
}

export function watchScrolling(showEarlier) {
  scroller.addEventListener("scroll", () => {
    const top = scroller.scrollTop;
    // Only a move upwards ends the following: text that grows also takes the end out of view.
    if (scroller.scrollHeight - top - scroller.clientHeight < NEAR) following = true;
    else if (top < lastTop) following = false;
    if (top < 400 && lastTop >= 400 && !$("earlier").hidden) showEarlier();
    lastTop = top;
    $("to-end").hidden = following;
  });
  // What the reader unfolds must not slide away under the pointer.
  scroller.addEventListener("click", ({ target }) => {
    if (target.closest("details:not([open]) > summary") && !$("thread").matches(".busy")) following = false;
  });
  const resizes = new ResizeObserver(() => following && follow());
  for (const node of [scroller, $("thread")]) resizes.observe(node);
  $("earlier").addEventListener("click", showEarlier);
  $("to-end").addEventListener("click", follow);
}
