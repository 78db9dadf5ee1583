// One row of the history: what it did, its diff, and where it has arrived.

import { read, undo } from "./actions.js";
import { call } from "./api.js";
import { files } from "./diff.js";
import { button, clock, count, el, failure, noteName } from "./dom.js";
import { followNote } from "./filters.js";

export const clients = { cli: "you", manual: "by hand", git: "git" };
const verbs = {
  add: "Added", update: "Updated", supersede: "Replaced", archive: "Archived", ingest: "Ingested", lint: "Tidied",
  consolidate: "Consolidated", migrate: "Migrated", edit: "Edited", undo: "Undid", redo: "Redid", restore: "Restored",
};
const effects = { added: "Added", deleted: "Deleted", renamed: "Renamed", archived: "Archived" };
const mostNames = 3;

export const who = ({ client, machine }) =>
  [Object.hasOwn(clients, client) ? clients[client] : client, machine].filter(Boolean).join(" on ");

// rowKey stays the same while a run of typing grows.
export const rowKey = (entry) => entry.run?.since ?? entry.commit;

const settles = (entry) => entry.kind === "op" && entry.wording.some((line) => line.startsWith("- conflict resolved: "));

function verb(entry) {
  if (entry.kind !== "op" && entry.kind !== "edit") return verbs[entry.kind];
  if (settles(entry)) return "Settled";
  if (entry.action === "consolidate") return verbs.consolidate;
  return effects[entry.effect] ?? verbs[entry.action] ?? "Changed";
}

// bare is a line of a commit's body, without the action that it starts with.
const bare = (line = "") => line.replace(/^(revert: )*([a-z]+( [a-z_]+)?: )?/, "");

function title(entry) {
  if (entry.kind === "restore" && !entry.paths && entry.reverts.length) return `to before ${count(entry.reverts.length, "change")}`;
  if (!entry.notes.length || entry.action === "consolidate") return bare(entry.wording[0]);
  const name = ({ path, from, effect }) => {
    if (settles(entry)) return noteName(path).replace(/\.conflict-[^.]*/, "");
    if (effect !== "renamed") return noteName(path);
    return noteName(from) === noteName(path) ? `${from} → ${path}` : `${noteName(from)} → ${noteName(path)}`;
  };
  const names = [...new Set(entry.notes.slice(0, mostNames).map(name))].join(", ");
  return entry.note_count > mostNames ? `${names} and ${entry.note_count - mostNames} more` : names;
}

// aside is what a row says after its title: how long the typing went on, or the message of a commit made with git.
function aside({ run, client, wording }) {
  if (run) return `(${run.ops.length} saves since ${clock(run.began)})`;
  return client === "git" ? `“${wording[0].replace(/^edit: /, "")}”` : "";
}

// newRow makes a row for updateRow to fill. With a note, the row is one of its versions.
export function newRow(entry, inSession, note) {
  const details = el("details", { ontoggle: () => showDiff(node) },
    el("summary", el("time"),
      el("span.what", el("span.verb"), " ", el("span.title"), " ", el("span.quiet.aside")),
      el("span.meta", el("span.tag"), !inSession && el("span", who(entry)), el("span.arrived"))),
    el("div.body"));
  const act = () => {
    const { op, run, undone_by: undoneBy } = node.entry;
    undo(run && !undoneBy ? { ops: run.ops } : { op: undoneBy ?? op });
  };
  const node = el("li.row." + entry.kind, details,
    el("div.acts", note && button(".read", "Read", () => read(note, node.entry.commit)), button(".act", "", act)));
  return node;
}

async function showDiff(node) {
  const { commit, run, paths, op } = node.entry;
  if (!node.querySelector("details").open || node.shown === commit) return;
  node.shown = commit;
  const links = (file) => el("span.links",
    file.status !== "removed" && button(".link.whole-note", "Read", () => read(file.path, commit)),
    button(".link.follow", "Versions", () => followNote(file.path)));
  const body = await call("diff", { commit, since: run?.since, paths }).then(
    (diff) => [...files(diff.files, links), el("p.quiet.facts", el("span.places", node.where), el("code", op))],
    (error) => [el("p.warning", failure(error))]);
  if (node.shown === commit) node.querySelector(".body").replaceChildren(...body);
}

// updateRow shows what can change about a row: how far its run goes, whether it stands, and where it has arrived.
export function updateRow(node, entry, hasRemote) {
  const set = (selector, properties) => Object.assign(node.querySelector(selector) ?? {}, properties);
  const places = [...entry.delivery, ...(hasRemote ? [{ machine: "the remote", applied: entry.on_remote }] : [])];
  const names = (applied) => places.filter((place) => place.applied === applied).map((place) => place.machine).join(", ");
  const has = names(true);
  const lacks = names(false) && "not yet on " + names(false);
  const label = entry.undone !== (entry.kind === "undo") ? "Redo" : "Undo";
  node.entry = entry;
  node.where = [["On this machine", has].filter(Boolean).join(", "), lacks].filter(Boolean).join("; ") + ".";
  node.dataset.op = entry.op;
  node.classList.toggle("undone", entry.undone);
  set("time", { dateTime: entry.date, title: new Date(entry.date).toLocaleString(), textContent: clock(entry.date) });
  set(".verb", { textContent: verb(entry) });
  set(".title", { textContent: title(entry) });
  set(".aside", { textContent: aside(entry) });
  set(".tag", { textContent: entry.undone ? "undone" : "" });
  set(".arrived", { className: lacks ? "arrived pending" : "arrived", textContent: lacks || (has && "✓"), title: node.where });
  set(".act", { textContent: label, ariaLabel: `${label}: ${title(entry)}` });
  set(".read", { hidden: entry.effect === "deleted", ariaLabel: `Read the version of ${clock(entry.date)}` });
  set(".places", { textContent: node.where });
  showDiff(node);
}
