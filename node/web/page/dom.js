// Building the page. Strings only ever become text nodes; the page's policy forbids making markup of them.

export const $ = (id) => document.getElementById(id);

// el("p.quiet", {title}, "text", child) makes an element. Children that are false or missing are skipped.
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const button = (selector, label, onclick) => el("button" + selector, { type: "button", onclick }, label);

// prose shows a message of the node's, whose commands are between backquotes.
export const prose = (text) => text.split("`").map((part, i) => (i % 2 ? el("code", part) : part));

const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const failure = (error) => prose(`${capital(error.message).replace(/\.$/, "")}. ${error.hint ?? ""}`);

export const count = (n, thing) => `${n} ${thing}${n === 1 ? "" : "s"}`;

export const noteName = (path) => path.split("/").at(-1).replace(/\.md$/i, "");

export const clock = (date) => new Date(date).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

export function day(date) {
  const ago = (days) => new Date(new Date().setDate(new Date().getDate() - days)).toDateString();
  const named = { [ago(0)]: "Today", [ago(1)]: "Yesterday" }[new Date(date).toDateString()];
  return named ?? new Date(date).toLocaleDateString([], { day: "numeric", month: "long", year: "numeric" });
}

// keyed makes parent hold one child for each item. A child whose key stays is not touched, so that focus,
// scrolling and typing survive an update.
export function keyed(parent, items, keyOf, make) {
  const keys = items.map(keyOf);
  const wanted = new Set(keys);
  const kept = new Map();
  for (const child of [...parent.children]) {
    if (wanted.has(child.dataset.key)) kept.set(child.dataset.key, child);
    else child.remove();
  }
  let next = parent.firstElementChild;
  return items.map((item, i) => {
    const child = kept.get(keys[i]) ?? make(item);
    child.dataset.key = keys[i];
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
    return child;
  });
}
