// What the history is narrowed to: a search, a note, a machine and a client.

import { call } from "./api.js";
import { $, el } from "./dom.js";

export const filters = $("filters");
const field = filters.note;
const list = $("names");
const mostNames = 8;

// note is the one that was chosen. Until then, what is typed in its field only asks for names.
let note = "";
let changed;

export const onFilter = (action) => (changed = action);

export const query = () =>
  ({ [filters.within.value]: filters.search.value.trim(), note, machine: filters.machine.value, client: filters.client.value });

// offer adds to a menu the values that it lacks.
export function offer(select, values, labels = {}) {
  for (const value of new Set(values)) {
    if (value && ![...select.options].some((option) => option.value === value)) {
      select.append(el("option", { value }, Object.hasOwn(labels, value) ? labels[value] : value));
    }
  }
}

// followNote shows all the versions of one note or, with no path, the whole history.
export function followNote(path) {
  filters.reset();
  field.focus();
  choose(path);
}

function choose(path) {
  note = field.value = path;
  closeNames();
  changed();
}

let asking = 0; // tells a slow answer that it is no longer wanted

function closeNames() {
  asking++;
  showNames([]);
}

function showNames(paths) {
  list.replaceChildren(...paths.map((path, i) => {
    const cut = path.lastIndexOf("/") + 1;
    return el("li", { id: "name" + i, role: "option", title: path, onclick: () => choose(path) },
      path.slice(cut), " ", el("span.quiet", path.slice(0, cut)));
  }));
  list.hidden = !paths.length;
  field.ariaExpanded = String(!list.hidden);
  select(0);
}

const selected = () => [...list.children].findIndex((option) => option.ariaSelected === "true");

function select(index) {
  [...list.children].forEach((option, i) => (option.ariaSelected = String(i === index)));
  field.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
}

let completing;

async function complete() {
  const part = field.value.trim();
  if (!part) return choose("");
  const mine = ++asking;
  const { notes } = await call("names", { part, limit: mostNames }).catch(() => ({ notes: [] }));
  if (mine === asking) showNames(notes);
}

field.oninput = (event) => {
  event.stopPropagation();
  completing = complete();
};

field.onkeydown = async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && !list.hidden) {
    event.preventDefault();
    select((selected() + step + list.children.length) % list.children.length);
  } else if (event.key === "Escape" && !list.hidden) {
    event.preventDefault();
    closeNames();
  } else if (event.key === "Enter") {
    await completing;
    // With no name to take, the text may be a note's id or a past path.
    choose(list.children[selected()]?.title ?? field.value.trim());
  }
};

field.onfocus = () => field.select();
field.onblur = () => {
  closeNames();
  field.value = note;
};
list.onmousedown = (event) => event.preventDefault(); // or the field's blur would close the list before the click

let typing;
filters.onsubmit = (event) => event.preventDefault();
filters.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(changed, 200);
};
