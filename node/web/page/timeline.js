// The history of all machines, by day and session, or the versions of one note.

import { read, undo } from "./actions.js";
import { call } from "./api.js";
import { $, button, day, el, failure, keyed, prose } from "./dom.js";
import { filters, followNote, offer, onFilter, query } from "./filters.js";
import { clients, newRow, rowKey, updateRow, who } from "./row.js";

const pageSize = 50;
const mostAtOnce = 1000;
const mostOriginals = 20;

let entries = [];
let wanted = pageSize;
let hasRemote = false;
let reading; // the AbortController of the read under way
let stale = false;

// load reads as many rows as are wanted, after those that are kept.
async function load(kept = []) {
  reading?.abort();
  const { signal } = (reading = new AbortController());
  const asked = query();
  $("timeline").ariaBusy = "true";
  // Text that was typed and taken out again would not show in its run's diff.
  const runs = !asked.text && !$("every-save").checked;
  let rows = kept;
  let page = { more: true };
  let remark = [Object.values(asked).some(Boolean) ? "Nothing matches." : "Nothing has changed yet."];
  try {
    while (page.more && rows.length < wanted) {
      const limit = Math.min(wanted - rows.length, mostAtOnce);
      page = await call("timeline", { ...asked, runs, after: rows.at(-1)?.op, limit }, { signal });
      rows = rows.concat(page.entries);
    }
    if (rows.length || page.original) remark = [];
    remark.push(...prose((page.warnings ?? []).map((warning) => " " + warning).join("")));
  } catch (error) {
    [page, remark] = [{}, failure(error)];
  }
  if (signal.aborted) return;
  [entries, reading] = [rows, undefined];
  showRows(page.note, asked.text);
  showOriginal(page);
  $("history-title").textContent = page.note ? "Versions" : "History";
  $("every-save").parentElement.hidden = !$("every-save").checked && !rows.some((row) => row.run);
  $("all-notes").hidden = !asked.note;
  $("timeline").ariaBusy = "false";
  $("empty").replaceChildren(...remark);
  $("more").hidden = !page.more;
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

onFilter(() => {
  wanted = pageSize;
  load();
});
$("every-save").onchange = () => load();
$("all-notes").onclick = () => followNote("");
$("more").onclick = () => {
  wanted = entries.length + pageSize;
  stale ||= Boolean(reading);
  load(entries);
};

// groups puts a day's operations of one session together, where its newest is. A note's versions stay in order.
function groups(note) {
  const found = new Map();
  for (const entry of entries) {
    const date = day(entry.date);
    const session = !note && entry.kind === "op" && entry.session;
    const key = JSON.stringify([date, session || rowKey(entry)]);
    if (!found.has(key)) found.set(key, { key, date, session, rows: [] });
    found.get(key).rows.push(entry);
  }
  return [...found.values()];
}

function showRows(note, text) {
  offer(filters.machine, entries.map((entry) => entry.machine));
  offer(filters.client, [...Object.keys(clients), ...entries.map((entry) => entry.client)], clients);
  $("timeline").classList.toggle("of-note", Boolean(note));
  const all = groups(note);
  const items = all.flatMap((group, i) => (group.date === all[i - 1]?.date ? [group] : [{ key: "day" + group.date + i, date: group.date }, group]));
  const nodes = keyed($("timeline"), items, (item) => item.key, (item) => (item.rows ? newGroup(item) : el("h3", item.date)));
  items.forEach(({ rows, session }, i) => {
    if (!rows) return;
    const key = (row) => JSON.stringify([rowKey(row), note, text]);
    const shown = keyed(nodes[i].querySelector("ol"), rows, key, (row) => newRow(row, session, note));
    shown.forEach((node, j) => updateRow(node, rows[j], hasRemote));
    if (session) nodes[i].querySelector(".undo-session").hidden = rows.every((row) => row.undone);
  });
}

function newGroup({ session, rows }) {
  const heading = session && el("div.session", el("span", { title: "Session " + session }, el("strong", "Session"), " of ", who(rows[0])),
    button(".link.undo-session", "Undo session", () => undo({ session })));
  return el("article.group", heading, el("ol"));
}

// showOriginal lists what was asked for and is in the brain's first commit, which has no row.
function showOriginal({ original, more, note }) {
  const paths = original && !more ? original.paths : [];
  $("original").hidden = !paths.length;
  if (!paths.length) return;
  const rest = paths.length > mostOriginals ? `: ${mostOriginals} of ${paths.length} notes` : "";
  $("original-title").textContent = `${day(original.date)}, when the history began${rest}`;
  keyed($("originals"), paths.slice(0, mostOriginals), (path) => JSON.stringify([path, note]), (path) =>
    el("li", el("span.path", path), button(".read", "Read", () => read(note ?? path, original.commit))));
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || $("dialog").open || event.target.closest?.("input:not([type=checkbox]), textarea, select")) return;
  const rows = [...$("timeline").querySelectorAll(".row")];
  const at = rows.indexOf(event.target.closest?.(".row"));
  const go = (row) => row?.querySelector("summary").focus();
  const action = {
    "/": () => filters.search.focus(),
    n: () => filters.note.focus(),
    j: () => go(rows[at + 1]),
    k: () => go(rows[at - 1]),
    r: () => rows[at]?.querySelector(".read:not([hidden]), .whole-note")?.click(),
    u: () => rows[at]?.querySelector(".act").click(),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
