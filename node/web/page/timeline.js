// The history of all machines, by day and session.

import { undo } from "./actions.js";
import { call } from "./api.js";
import { files } from "./diff.js";
import { $, button, clock, count, day, el, failure, keyed } from "./dom.js";

const pageSize = 50;
const mostAtOnce = 1000;
const filters = $("filters");
const clients = { cli: "you", manual: "edited by hand", git: "git" };
const verbs = {
  add: "Added", update: "Updated", supersede: "Replaced", archive: "Archived", ingest: "Ingested", lint: "Tidied", consolidate: "Consolidated",
  migrate: "Migrated", edit: "Edited", undo: "Undid", redo: "Redid", restore: "Restored",
};

let entries = [];
let wanted = pageSize;
let hasRemote = false;
let reading; // the AbortController of the read under way
let stale = false;

// load reads as many rows as are wanted, after those that are kept.
async function load(kept = []) {
  reading?.abort();
  const { signal } = (reading = new AbortController());
  const query = Object.fromEntries([...new FormData(filters)].map(([name, value]) => [name, value.trim()]));
  $("timeline").ariaBusy = "true";
  let rows = kept;
  let more = true;
  let remark = [Object.values(query).some(Boolean) ? "Nothing matches." : "Nothing has been written yet."];
  try {
    while (more && rows.length < wanted) {
      const page = await call("timeline", { ...query, after: rows.at(-1)?.op, limit: Math.min(wanted - rows.length, mostAtOnce) }, { signal });
      [rows, more] = [rows.concat(page.entries), page.more];
    }
    if (rows.length) remark = [];
  } catch (error) {
    [more, remark] = [false, failure(error)];
  }
  if (signal.aborted) return;
  [entries, reading] = [rows, undefined];
  render(query.note);
  $("timeline").ariaBusy = "false";
  $("empty").replaceChildren(...remark);
  $("more").hidden = !more;
  if (stale) refresh();
}

// refresh lets a read that is under way finish, or a stream of changes would keep the page from ever updating.
function refresh() {
  stale = Boolean(reading);
  if (!stale) load();
}

export function showTimeline(status) {
  hasRemote = Boolean(status.remote.name);
  offer(filters.machine, [status.machine, ...status.peers.map((peer) => peer.machine)]);
  refresh();
}

function offer(select, values, labels = {}) {
  for (const value of new Set(values)) {
    if (value && ![...select.options].some((option) => option.value === value)) {
      select.append(el("option", { value }, Object.hasOwn(labels, value) ? labels[value] : value));
    }
  }
}

function filter() {
  wanted = pageSize;
  load();
}

let typing;
filters.onsubmit = (event) => event.preventDefault();
filters.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(filter, 200);
};
$("more").onclick = () => {
  wanted = entries.length + pageSize;
  stale ||= Boolean(reading);
  load(entries);
};

function followNote(path) {
  filters.reset();
  filters.note.value = path;
  filters.note.focus();
  filter();
}

const who = (entry) => [Object.hasOwn(clients, entry.client) ? clients[entry.client] : entry.client, entry.machine].filter(Boolean).join(" on ");

// groups puts a day's operations of one session together, where its newest is.
function groups() {
  const found = new Map();
  for (const entry of entries) {
    const date = day(entry.date);
    const key = JSON.stringify([date, entry.kind === "op" && entry.session ? entry.session : entry.op]);
    if (!found.has(key)) found.set(key, { key, date, session: entry.kind === "op" && entry.session, rows: [] });
    found.get(key).rows.push(entry);
  }
  return [...found.values()];
}

function render(note) {
  offer(filters.machine, entries.map((entry) => entry.machine));
  offer(filters.client, [...Object.keys(clients), ...entries.map((entry) => entry.client)], clients);
  const all = groups();
  const items = all.flatMap((group, i) => (group.date === all[i - 1]?.date ? [group] : [{ key: "day" + group.key, date: group.date }, group]));
  const nodes = keyed($("timeline"), items, (item) => item.key, (item) => (item.rows ? newGroup(item) : el("h3", item.date)));
  items.forEach(({ rows, session }, i) => {
    if (!rows) return;
    keyed(nodes[i].querySelector("ol"), rows, (row) => row.commit + note, (row) => newRow(row, session)).forEach((node, j) => update(node, rows[j]));
    if (session) nodes[i].querySelector(".undo-session").hidden = rows.every((row) => row.undone);
  });
}

function newGroup({ session, rows }) {
  const heading = session && el("div.session", el("span", { title: "Session " + session }, el("strong", "Session"), " of ", who(rows[0])),
    button(".link.undo-session", "Undo session", () => undo({ session })));
  return el("article.group", heading, el("ol"));
}

// title is what a row changed, without the words that Cabeção puts before and after that.
function title(entry) {
  const lines = entry.changes.filter((line) => !line.startsWith("confirmado:"));
  const listed = lines.filter((line) => line.startsWith("- ")).map((line) => line.slice(2));
  const name = (path) => path.split("/").at(-1).replace(/\.md$/i, "");
  const bare = (line) => line.replace(/^(revert: )*([a-z]+( [a-z_]+)?: )?/, "");
  let names = lines.filter((line) => !/^(revert: )*(- |confirmado:)/.test(line)).map((line) => (line.includes("revert: edit: ") ? name(bare(line)) : bare(line)));
  if (entry.kind === "edit" && listed.length) names = listed.map(name);
  if (entry.kind === "restore") return `to before ${count(entry.reverts.length, "change")}`;
  names = [...new Set(names)];
  return names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
}

function newRow(entry, inSession) {
  const body = el("div.body");
  const kind = entry.kind === "op" ? entry.action : entry.kind;
  const toggle = async () => {
    if (!details.open || body.children.length) return;
    const facts = el("p.quiet.facts", el("span.places"), el("code", entry.op));
    try {
      const diff = await call("diff", { commit: entry.commit, paths: entry.paths });
      body.replaceChildren(...files(diff.files, (file) => button(".link.follow", "History", () => followNote(file.path))), facts);
      update(node, node.entry);
    } catch (error) {
      body.replaceChildren(el("p.warning", failure(error)));
    }
  };
  const details = el("details", { ontoggle: toggle },
    el("summary",
      el("time", { dateTime: entry.date, title: new Date(entry.date).toLocaleString() }, clock(entry.date)),
      el("span.what", el("span.verb", verbs[kind]), " ", el("span.title", title(entry))),
      el("span.meta", el("span.tag"), !inSession && el("span", who(entry)), el("span.arrived"))),
    body);
  const act = button(".act", "", () => undo({ op: node.entry.undone_by ?? entry.op }));
  const node = el("li.row." + entry.kind, details, act);
  node.dataset.op = entry.op;
  return node;
}

// update shows what can change about a row: whether it stands, and where it has arrived.
function update(node, entry) {
  node.entry = entry;
  node.classList.toggle("undone", entry.undone);
  const places = [...entry.delivery, ...(hasRemote ? [{ machine: "the remote", applied: entry.on_remote }] : [])];
  const names = (applied) => places.filter((place) => place.applied === applied).map((place) => place.machine).join(", ");
  const [has, lacks] = [names(true), names(false)];
  const where = [["On this machine", has].filter(Boolean).join(", "), lacks && "not yet on " + lacks].filter(Boolean).join("; ") + ".";
  const label = entry.undone !== (entry.kind === "undo") ? "Redo" : "Undo";
  Object.assign(node.querySelector(".act"), { textContent: label, ariaLabel: `${label}: ${title(entry)}` });
  node.querySelector(".tag").textContent = entry.undone ? "undone" : "";
  Object.assign(node.querySelector(".arrived"), { className: "arrived" + (lacks ? " pending" : ""), textContent: lacks ? "not yet on " + lacks : has && "✓", title: where });
  const facts = node.querySelector(".places");
  if (facts) facts.textContent = where;
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || $("dialog").open || event.target.closest?.("input, textarea, select")) return;
  const rows = [...$("timeline").querySelectorAll(".row")];
  const at = rows.indexOf(event.target.closest?.(".row"));
  const go = (row) => row?.querySelector("summary").focus();
  const action = { "/": () => filters.search.focus(), j: () => go(rows[at + 1]), k: () => go(rows[at - 1]), u: () => rows[at]?.querySelector(".act").click() }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
