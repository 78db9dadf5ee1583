// A note with its clashes, each settled by a choice: the note's lines, the copy's, or both.

import { linesOf, textBox } from "./diff.js";
import { count, el } from "./dom.js";

const context = 2;
let groups = 0;

// agreed shows the lines next to a clash, and folds the rest.
function agreed(text, first, last) {
  const lines = linesOf(text);
  const [from, to] = [first ? 0 : context, lines.length - (last ? 0 : context)];
  if (to - from <= context) return textBox(lines);
  const fold = el("details.fold", el("summary", count(to - from, "unchanged line")), textBox(lines.slice(from, to)));
  return [!first && textBox(lines.slice(0, from)), fold, !last && textBox(lines.slice(to))];
}

// Both versions of a property would give the front matter the same key twice.
const inFrontMatter = (before) => /^\ufeff?---\r?\n/.test(before) && !/\n(---|\.\.\.)\s*\n/.test(before);

// clashes shows a conflict's pieces. Choices holds what was chosen, by the clash's text, so that a choice outlasts
// a change to another part of the note.
export function clashes(pieces, copyName, choices, onchange) {
  const all = pieces.filter((piece) => piece.clash);
  const keys = new Map();
  const seen = new Map();
  for (const piece of all) {
    const text = JSON.stringify([piece.ours, piece.theirs]);
    seen.set(text, (seen.get(text) ?? 0) + 1);
    keys.set(piece, text + seen.get(text));
  }
  const chosen = (piece) => choices.get(keys.get(piece));

  function clash(piece, before) {
    const name = "clash" + ++groups;
    const option = (value, label, kind) => {
      const choose = () => {
        choices.set(keys.get(piece), value);
        onchange();
      };
      const lines = piece.lines.filter((line) => line.kind === kind).map((line) => ({ ...line, kind: "same" }));
      const radio = el("input", { type: "radio", name, value, checked: chosen(piece) === value, onchange: choose });
      return el("label.option." + value, el("span.choice", radio, label),
        kind && (lines.length ? textBox(lines) : el("p.quiet", "Nothing here.")));
    };
    return el("fieldset.clash", el("legend", `Clash ${all.indexOf(piece) + 1} of ${all.length}`),
      el("div.panes", option("note", "The note now", "removed"), option("copy", copyName, "added")),
      piece.ours && piece.theirs && !inFrontMatter(before) && option("both", "Both, one after the other"));
  }

  let before = "";
  const nodes = pieces.flatMap((piece, i) => {
    const node = piece.clash ? clash(piece, before) : agreed(piece.text, i === 0, i === pieces.length - 1);
    before += piece.text + piece.ours;
    return node;
  });
  const ending = before.includes("\r\n") ? "\r\n" : "\n";

  // text is the note as chosen, with both versions where there is no choice yet.
  function text() {
    const [first = "", ...rest] = pieces.flatMap((piece) => [
      piece.text, chosen(piece) !== "copy" && piece.ours, chosen(piece) !== "note" && piece.theirs.replace(/\r?\n/g, ending),
    ]).filter(Boolean);
    // A version's last line may lack its ending, and its first may have a byte order mark.
    return rest.reduce((sum, part) => sum + (sum.endsWith("\n") ? "" : ending) + part.replace(/^\ufeff/, ""), first);
  }

  return { nodes: nodes.filter(Boolean), text, total: all.length, left: () => all.filter((piece) => !chosen(piece)).length };
}
