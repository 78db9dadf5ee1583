// Conflict copies, side by side with their notes.

import { done } from "./actions.js";
import { call } from "./api.js";
import { fill, line, omissions, parse } from "./diff.js";
import { $, button, el, failure, keyed } from "./dom.js";

const openAtFirst = 2;

// Cards by the path of their copy. One with unsaved typing stays, even if its conflict is settled elsewhere.
const cards = new Map();

addEventListener("beforeunload", (event) => {
  if ([...cards.values()].some((card) => card.typed())) event.preventDefault();
});

let latest;

export function showConflicts(status) {
  latest = status;
  const copies = new Set(status.conflicts.map((conflict) => conflict.copy));
  for (const [copy, card] of cards) if (!copies.has(copy) && !card.typed()) cards.delete(copy);
  for (const conflict of status.conflicts) if (!cards.has(conflict.copy)) cards.set(conflict.copy, newCard(conflict, cards.size < openAtFirst));
  keyed($("conflicts"), [...cards], ([copy]) => copy, ([, card]) => card.node);
  for (const card of cards.values()) card.refresh(status.head);
  $("needs").hidden = !cards.size && !$("problems").children.length;
}

function pane(title, version, tag, marked, keep) {
  let text = el("p.quiet", version.exists ? omissions[version.omitted] : "The note was removed.");
  if (version.exists && !version.omitted) {
    const lines = version.text.replace(/\n$/, "").split("\n").map((text, i) => [marked.has(i + 1) ? tag : "span", text]);
    text = fill(el("div.text", { tabIndex: 0 }), lines, (l) => line(...l));
  }
  return el("figure.file", el("figcaption", el("span.path", title), keep), text);
}

function newCard({ path, copy }, open) {
  const writer = copy.match(/\.conflict-([a-z0-9-]+)-\d{8}-\d{6}/)?.[1];
  const panes = el("div.panes");
  const error = el("p.warning", { hidden: true, role: "alert" });
  const editor = el("textarea", { rows: 14, spellcheck: false, ariaLabel: "The joined text" });
  const join = button(".join", "Edit both into one", () => edit(true));
  const both = button(".keep-both", "Keep both", () => keep("both")());
  const editing = el("div.editing", { hidden: true }, editor,
    el("div.buttons", button(".primary.save", "Save as the note", save), button("", "Discard", discard)));
  const node = el("details.card.conflict", { open, ontoggle: () => refresh(latest.head) },
    el("summary", el("strong", "Two versions of "), el("span.path", path)), panes, error, el("div.buttons", both, join), editing);
  let sides, head, draft, basis;

  const typed = () => !editing.hidden && editor.value !== draft;
  const complain = (...content) => {
    error.replaceChildren(...content.flat());
    error.hidden = !content.length;
  };

  function edit(on) {
    [editing.hidden, join.hidden] = [!on, on || !sides?.joined];
    if (!on) return;
    editor.value = sides.joined;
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

  async function resolve(keep, seen, text) {
    node.inert = true;
    try {
      const outcome = await call("resolve", { note: copy, keep, seen, text });
      edit(false);
      done("Resolved.", outcome);
      showConflicts(latest);
    } catch (refusal) {
      complain(failure(refusal));
      // The person has now been told that the versions changed, and sees them above the editor.
      if (refusal.code === "conflict") basis = sides.seen;
    } finally {
      node.inert = false;
    }
  }

  const keep = (which) => () => (!typed() || confirm("Discard what you typed?")) && resolve(which, sides.seen);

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
    const lines = parse(sides.diff);
    const only = (sign, side) => new Set(lines.filter((l) => l.sign === sign).map((l) => l[side]));
    panes.replaceChildren(
      pane("The note now", sides.note_version, "mark", only("-", "from"), button(".keep-note", "Keep this", keep("note"))),
      pane(`The copy from ${writer}`, sides.copy_version, "mark", only("+", "to"), button(".keep-copy", "Keep this", keep("copy"))));
    join.hidden = !editing.hidden || !sides.joined;
    both.hidden = !sides.joined;
    for (const box of panes.querySelectorAll(".text")) box.scrollTop = (box.querySelector("mark")?.offsetTop ?? 0) - box.clientHeight / 2;
  }

  join.hidden = both.hidden = true;
  return { node, typed, refresh };
}
