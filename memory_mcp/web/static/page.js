// Keys and small comforts. Every view works without this script.
"use strict";

const cards = [...document.querySelectorAll(".candidate")];
let current = null;

function choose(card) {
  current?.classList.remove("current");
  current = card;
  card.classList.add("current");
}

function move(index) {
  const card = cards[Math.max(0, Math.min(index, cards.length - 1))];
  choose(card);
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
}

for (const card of cards) card.addEventListener("focusin", () => choose(card));
// After a decision, the next candidate stands where the last one stood.
const at = parseInt(new URLSearchParams(location.search).get("at"));
if (cards.length && at) move(at - 1);
else if (cards.length) choose(cards[0]);

function shortcut(key) {
  const all = [...document.querySelectorAll("[aria-keyshortcuts]")];
  return all.find(
    (each) => each.getAttribute("aria-keyshortcuts") === key && [null, current].includes(each.closest(".candidate")),
  );
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    return event.target.form?.querySelector("button")?.click();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  const step = { j: 1, k: -1 }[event.key];
  if (step && cards.length) return move(cards.indexOf(current) + step);
  const control = shortcut(event.key);
  // A key that is held down must not approve one candidate after another.
  if (!control || event.repeat) return;
  event.preventDefault();
  if (control.matches("input")) control.select();
  else control.click();
});

for (const control of document.querySelectorAll(".finder select, .finder [type=radio]")) {
  control.addEventListener("change", () => control.form.requestSubmit());
}

document.querySelector(".notice .close")?.addEventListener("click", (event) => {
  event.preventDefault();
  history.replaceState(null, "", event.target.href);
  event.target.closest(".notice").remove();
});

// A second click would send the change again, and its refusal would hide the first one's Undo.
let sending = false;
addEventListener("pageshow", () => (sending = false));
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (sending) return event.preventDefault();
  sending = true;
  setTimeout(() => (sending = false), 2000);
});

const editor = document.querySelector("[data-guarded]");
if (editor) {
  let unsaved = editor.dataset.guarded === "now";
  editor.addEventListener("input", () => (unsaved = true));
  editor.addEventListener("submit", () => (unsaved = false));
  editor.querySelector(".cancel").addEventListener("click", () => (unsaved = false));
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
}
