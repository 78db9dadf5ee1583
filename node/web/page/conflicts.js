// Conflict copies: a card for each, which opens to its clashes.

import { done } from "./actions.js";
import { call } from "./api.js";
import { clashes } from "./clashes.js";
import { content } from "./diff.js";
import { $, button, el, failure, keyed } from "./dom.js";

// Cards by the path of their copy. One with unsaved typing stays, even if its conflict is settled elsewhere.
const cards = new Map();
let mostCards = 5;
let latest;

addEventListener("beforeunload", (event) => {
  if ([...cards.values()].some((card) => card.typed())) event.preventDefault();
});

$("more-conflicts").onclick = () => {
  mostCards = Infinity;
  showConflicts(latest);
};

export function showConflicts(status) {
  latest = status;
  const copies = new Set(status.conflicts.map((conflict) => conflict.copy));
  for (const [copy, card] of cards) if (!copies.has(copy) && !card.typed()) cards.delete(copy);
  for (const conflict of status.conflicts) {
    if (!cards.has(conflict.copy)) cards.set(conflict.copy, newCard(conflict, copies.size === 1));
  }
  keyed($("conflicts"), [...cards].slice(0, mostCards), ([copy]) => copy, ([, card]) => card.node);
  Object.assign($("more-conflicts"), { hidden: cards.size <= mostCards, textContent: `Show all ${cards.size} conflicts` });
  for (const card of cards.values()) card.refresh(status.head);
  $("needs").hidden = !cards.size && !$("problems").children.length;
}

const pane = (title, version, other) => el("figure.file", el("figcaption", title), content(version, other.text));

function newCard({ path, copy }, open) {
  const writer = copy.match(/\.conflict-([a-z0-9-]+)-\d{8}-\d{6}/)?.[1];
  const copyName = writer ? `The copy, from ${writer}` : "The copy";
  const choices = new Map();
  const versions = el("div.versions");
  const error = el("p.warning", { hidden: true, role: "alert" });
  const editor = el("textarea", { rows: 14, spellcheck: false, ariaLabel: "The joined text" });
  const settle = button(".primary.settle", "Save these choices", () => resolve("text", sides.seen, chooser.text()));
  const left = el("span.quiet", { role: "status" });
  const join = button(".join", "Edit by hand", () => edit(true));
  const keep = (which, label) => button(".keep-" + which, label, () => resolve(which, sides.seen));
  const both = keep("both", "Keep both");
  const whole = el("span.whole", keep("note", "Keep the note"), keep("copy", "Keep the copy"), both);
  const buttons = el("div.buttons", { hidden: true }, settle, join, left, whole);
  const editing = el("div.editing", { hidden: true }, editor,
    el("div.buttons", button(".primary.save", "Save as the note", save), button("", "Discard", discard)));
  const node = el("details.card.conflict", { open, ontoggle: () => refresh(latest.head) },
    el("summary", el("strong", "Two versions of "), el("span.path", path)), versions, error, buttons, editing);
  let sides, chooser, head, draft, basis;

  const typed = () => !editing.hidden && editor.value !== draft;
  const complain = (...words) => {
    error.replaceChildren(...words.flat());
    error.hidden = !words.length;
  };

  function showButtons() {
    buttons.hidden = !editing.hidden;
    settle.hidden = both.hidden = !chooser.total;
    settle.disabled = chooser.left() > 0;
    left.textContent = chooser.left() ? `${chooser.left()} left to choose` : "";
    join.hidden = !sides.joined;
  }

  // Beside the editor the versions are whole, since any part of them can change while the person types.
  function showVersions() {
    const { note_version: note, copy_version: other } = sides;
    const panes = () => el("div.panes", pane("The note now", note, other), pane(copyName, other, note));
    chooser = clashes(sides.pieces, copyName, choices, showButtons);
    versions.replaceChildren(...(chooser.total && editing.hidden ? chooser.nodes : [panes()]));
    for (const box of versions.querySelectorAll(".file .text")) {
      box.scrollTop = (box.querySelector("mark")?.offsetTop ?? 0) - box.clientHeight / 2;
    }
    showButtons();
  }

  function edit(on) {
    editing.hidden = !on;
    showVersions();
    if (!on) return;
    editor.value = chooser.left() < chooser.total ? chooser.text() : sides.joined;
    [draft, basis] = [editor.value, sides.seen];
    editor.focus();
  }

  function discard() {
    if (typed() && !confirm("Discard what you typed?")) return;
    edit(false);
    complain();
    showConflicts(latest);
    join.focus();
  }

  async function resolve(which, seen, text) {
    node.inert = true;
    try {
      const outcome = await call("resolve", { note: copy, keep: which, seen, text });
      edit(false);
      done("Settled.", outcome);
      showConflicts(latest);
    } catch (refusal) {
      complain(failure(refusal));
      // The person has now been told that the versions changed, and sees them above the editor.
      if (refusal.code === "conflict") basis = sides.seen;
    } finally {
      node.inert = false;
    }
  }

  function save() {
    // A textarea has only line feeds.
    const crlf = (sides.note_version.text || sides.copy_version.text).includes("\r\n");
    resolve("text", basis, crlf ? editor.value.replaceAll("\n", "\r\n") : editor.value);
  }

  async function refresh(now) {
    if (!node.open || head === now) return;
    head = now;
    try {
      const [fresh] = (await call("conflicts", { note: copy })).conflicts;
      if (head !== now || fresh.seen === sides?.seen) return;
      sides = fresh;
    } catch (refusal) {
      if (head === now && (typed() || refusal.code !== "not_found")) complain(failure(refusal));
      return;
    }
    showVersions();
  }

  return { node, typed, refresh };
}
