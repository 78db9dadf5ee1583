// Showing files, and changes to them.

import { picture } from "./api.js";
import { el } from "./dom.js";

const omissions = {
  binary: "Not text, so it is not shown.", huge: "Too big to show.", too_many: "Too many files to show them all.",
  filtered: "Its filter cannot be run here.", lfs: "It is kept in Git LFS.",
};
const statuses = { added: "added", removed: "deleted", changed: "changed", renamed: "renamed" };
const tags = { added: "ins", removed: "del", same: "span", gap: "span.gap" };
const shownAtOnce = 400;
const mostFiles = 300;

// line shows a line of a diff, with its changed words marked.
export const line = ({ kind, spans }) =>
  el(tags[kind] + ".line", spans.map((span) => (span.changed ? el("mark", span.text) : span.text)));

const plainLine = (text, kind = "same") => ({ kind, spans: [{ text }] });

export const linesOf = (text) => text.replace(/\r?\n$/, "").split(/\r?\n/).map((each) => plainLine(each));

// textBox shows lines, the first few hundred now and the rest on request.
export function textBox(lines, box = el("div.text")) {
  box.append(...lines.slice(0, shownAtOnce).map(line));
  const rest = lines.slice(shownAtOnce);
  if (rest.length) {
    const onclick = (event) => {
      event.target.remove();
      textBox(rest, box);
    };
    box.append(el("button.link", { type: "button", onclick }, `Show more (${rest.length} lines left)`));
  }
  return box;
}

// A picture is fetched when it comes into view, since one change can hold hundreds.
const inView = new IntersectionObserver((sightings) => {
  for (const { target } of sightings.filter((sighting) => sighting.isIntersecting)) {
    inView.unobserve(target);
    target.load();
  }
}, { rootMargin: "400px" });

// pictureBox shows a stored file if it is a picture, and else why it is not shown.
function pictureBox(stored, omitted, label) {
  const place = el("p.quiet", "Loading…");
  const box = el("div.picture", label && el("p.quiet", label), place);
  const giveUp = () => place.replaceChildren(omissions[omitted]);
  box.load = async () => {
    const bytes = await picture(stored).catch(() => undefined);
    if (!bytes) return giveUp();
    const image = el("img", { src: URL.createObjectURL(bytes), alt: [label, stored.path].filter(Boolean).join(": ") });
    await image.decode().then(() => place.replaceWith(image), giveUp);
    URL.revokeObjectURL(image.src);
  };
  inView.observe(box);
  return box;
}

// content shows one version of a file, whole. If there is another text, the lines that it lacks are marked.
export function content(version, other) {
  if (!version.exists) return el("p.quiet", "It was deleted.");
  if (version.stored) return pictureBox(version.stored, version.omitted);
  if (version.omitted) return el("p.quiet", omissions[version.omitted]);
  if (!version.text) return el("p.quiet", "It is empty.");
  const lines = linesOf(version.text);
  const shared = other && new Set(other.split(/\r?\n/));
  for (const { spans: [span] } of lines) span.changed = shared && !shared.has(span.text);
  return textBox(lines);
}

function change({ before, after, omitted, hunks }) {
  if (before || after) {
    return el("div.panes", before && pictureBox(before, omitted, "Before"), after && pictureBox(after, omitted, "After"));
  }
  if (omitted) return el("p.quiet", omissions[omitted]);
  const lines = hunks.flatMap((hunk, i) => (i ? [plainLine("⋯", "gap"), ...hunk.lines] : hunk.lines));
  return lines.length > 0 && textBox(lines);
}

// files shows each file's diff under its name. With extra, the heading gets what that returns.
export function files(list, extra) {
  if (!list.length) return [el("p.quiet", "No note changes.")];
  const shown = list.slice(0, mostFiles).map((file) => {
    const name = el("span.path", file.from ? `${file.from} → ${file.path}` : file.path);
    return el("figure.file", el("figcaption", name, el("span.quiet", statuses[file.status]), extra?.(file)), change(file));
  });
  if (list.length > mostFiles) shown.push(el("p.quiet", `And ${list.length - mostFiles} more files.`));
  return shown;
}
