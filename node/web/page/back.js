// The ways back that are not rows of the history: deleted notes, restore points, and a time.

import { read, undo } from "./actions.js";
import { call } from "./api.js";
import { $, button, clock, day, el, keyed, noteName } from "./dom.js";

const atFirst = 5;
const mostDeleted = 1000;
let pointsWanted = atFirst;
let deletedWanted = atFirst;

const item = (label, date, action) =>
  el("li.point", el("div", label, el("div.quiet", `${day(date)}, ${clock(date)}`)), action);

async function showPoints() {
  const { points } = await call("points").catch(() => ({}));
  if (!points) return; // the notice says why
  $("more-points").hidden = points.length <= pointsWanted;
  keyed($("points"), points.slice(0, pointsWanted), (point) => JSON.stringify(point), (point) => {
    const title = point.title.replace(/^consolidate: /, "").replace(/ \([^()]*\)$/, "");
    const label = title ? "Before: " + title : point.id ? "Before a consolidation" : "Before an upgrade";
    return item(el("div", label), point.date, button(".restore", "Restore", () => undo({ point: point.tag || point.id })));
  });
}

async function showDeleted() {
  const { notes, more } = await call("deleted", { limit: deletedWanted }).catch(() => ({}));
  if (!notes) return;
  $("deleted").hidden = !notes.length;
  $("more-deleted").hidden = !more || deletedWanted === mostDeleted;
  keyed($("deleted-notes"), notes, ({ path, point }) => point + path, ({ path, point, deleted_by: deletion }) => {
    const open = button(".read", "Read", () => read(path, point));
    open.ariaLabel = "Read " + path;
    return item(el("div", { title: path }, noteName(path)), deletion.date, open);
  });
}

$("more-points").onclick = () => {
  pointsWanted = Infinity;
  showPoints();
};
$("more-deleted").onclick = () => {
  deletedWanted = Math.min(deletedWanted * 4, mostDeleted);
  showDeleted();
};
$("moment").onsubmit = (event) => {
  event.preventDefault();
  undo({ at: new Date($("moment").at.value).toISOString() });
};

let due;

// showWaysBack reads both lists after that many milliseconds, once for all the changes until then.
export function showWaysBack(delay) {
  due ??= setTimeout(() => {
    due = undefined;
    showPoints();
    showDeleted();
  }, delay);
}
