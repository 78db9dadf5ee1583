// Showing unified diffs.

import { el } from "./dom.js";

export const omissions = { binary: "Not text, so it is not shown.", huge: "Too big to show.", too_many: "Too many files to show them all.",
  filtered: "Its filter cannot be run here.", lfs: "It is kept in Git LFS." };

// parse gives a diff's lines, each with its sign and its number in the old and the new text.
export function parse(diff) {
  const lines = [];
  let from, to;
  for (const line of diff.split("\n").slice(2, -1)) {
    const sign = line[0];
    if (sign === "@") {
      [from, to] = line.match(/-(\d+)\S* \+(\d+)/).slice(1).map(Number);
      if (lines.length) lines.push({ sign, text: "⋯" });
    } else if (sign !== "\\") {
      lines.push({ sign, text: line.slice(1), from: sign === "+" ? 0 : from++, to: sign === "-" ? 0 : to++ });
    }
  }
  return lines;
}

const tags = { "+": "ins", "-": "del", " ": "span", "@": "span.gap" };
const shownAtOnce = 400;

export const line = (tag, text) => el(tag + ".line", text.replace(/\r$/, ""));

// fill puts lines in a box, the first few hundred now and the rest on request.
export function fill(box, lines, make) {
  box.append(...lines.slice(0, shownAtOnce).map(make));
  const rest = lines.slice(shownAtOnce);
  if (rest.length) {
    const onclick = (event) => {
      event.target.remove();
      fill(box, rest, make);
    };
    box.append(el("button.link", { type: "button", onclick }, `Show more (${rest.length} lines left)`));
  }
  return box;
}

// files shows each file's diff under its name. With extra, the heading gets what that returns.
export function files(list, extra) {
  if (!list.length) return [el("p.quiet", "No note changes.")];
  const shown = list.slice(0, 300).map((file) =>
    el("figure.file",
      el("figcaption", el("span.path", file.from ? `${file.from} → ${file.path}` : file.path), el("span.quiet", file.status), extra?.(file)),
      file.omitted ? el("p.quiet", omissions[file.omitted]) : file.diff && fill(el("div.text"), parse(file.diff), (l) => line(tags[l.sign], l.text))));
  return shown.length < list.length ? [...shown, el("p.quiet", `And ${list.length - shown.length} more files.`)] : shown;
}
