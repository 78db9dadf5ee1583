// Doing things: each is shown first, and goes ahead only on what was shown.

import { call } from "./api.js";
import { content, files } from "./diff.js";
import { $, button, clock, count, day, el, failure, noteName, prose } from "./dom.js";

const dialog = $("dialog");
$("cancel").onclick = () => dialog.close();

// turn tells a slow answer that the dialog has moved on without it.
let turn = 0;

function show(title, body, label, action) {
  $("dialog-title").textContent = title;
  $("dialog-body").replaceChildren(...body.flat().filter(Boolean));
  $("cancel").textContent = action ? "Cancel" : "Close";
  Object.assign($("confirm"), { textContent: label, hidden: !action, disabled: false, onclick: action });
  if (!dialog.open) dialog.showModal();
  $("dialog-body").scrollTop = 0;
  $("cancel").focus();
}

const warning = (text) => el("p.warning", prose(text));

// ask shows what prepare returns, and then carries out its run or goes on to its next.
// If the notes changed in between, it asks again.
// If that is refused for a clash, anyway is offered.
async function ask(title, prepare, { remark, anyway } = {}) {
  const mine = ++turn;
  const current = () => mine === turn && dialog.open;
  const refused = (error) => show(title, [el("p.warning", failure(error))], "Undo anyway…", error.code === "conflict" ? anyway : undefined);
  show(title, [el("p.quiet", "Looking…")]);
  try {
    const plan = await prepare();
    if (!current()) return;
    show(plan.title ?? title, [remark && warning(remark), ...plan.body], plan.label, plan.next ?? (plan.run && (async () => {
      $("confirm").disabled = true;
      try {
        await plan.run();
        if (current()) dialog.close();
      } catch (error) {
        if (error.code === "invalid_token") ask(title, prepare, { anyway, remark: "Nothing was done: the notes changed, or this was open too long. This is what it would do now." });
        else refused(error);
      }
    })));
  } catch (error) {
    if (current()) refused(error);
  }
}

let fading;

export function toast(...content) {
  $("toast").replaceChildren(...content.flat().filter(Boolean));
  clearTimeout(fading);
  fading = setTimeout(() => $("toast").replaceChildren(), 12000);
}

// done says where a change has arrived, and offers to take it back.
export function done(what, outcome) {
  if (!outcome.op) return toast(el("span", "The notes were that way already."));
  const places = outcome.delivery.map((d) => `${d.machine} ${d.applied ? "has it" : d.online ? "does not have it yet" : "gets it when it is back"}.`);
  toast(el("span", prose([what, ...places, ...outcome.warnings].join(" "))), button(".link", "Take back", () => undo({ op: outcome.op })));
}

const words = { undo: ["Undo", "Undone."], redo: ["Redo", "Redone."], restore: ["Restore", "Restored."] };

const mostTargets = 8;

// targets lists what an undo takes back. An edit has no words of its own, and its diff says all.
function targets(undone) {
  const lines = undone.map((target) => target.wording[0] ?? target.op).filter((line) => !/^edit: \d+ /.test(line));
  const rest = lines.length > mostTargets && el("li", `and ${lines.length - mostTargets} more`);
  return el("ul.targets", lines.slice(0, mostTargets).map((line) => el("li", line)), rest);
}

// undo previews and makes an undo of {op}, {ops} or {session}, or a restore to {point} or {at}, of all or one {note}.
export function undo(choice) {
  const restores = Boolean(choice.point || choice.at);
  ask("Preview", async () => {
    const preview = await call("preview", choice);
    const [label, past] = words[restores ? "restore" : preview.kind];
    const what = choice.note ? noteName(choice.note) : restores ? "all notes" : count(preview.undone.length, "change");
    const caller = { token: preview.confirm_token };
    const run = async () => done(past, await call(restores ? "restore" : "undo", { ...choice, caller }));
    const changes = preview.files.length > 0 || (!restores && preview.undone.length > 0);
    if (!changes) return { title: "Nothing would change", body: [el("p.quiet", "It is that way already."), preview.warnings.map(warning)] };
    return {
      title: `${label} ${what} on every machine?`,
      body: [restores && !choice.note && el("p", prose(preview.title)), targets(preview.undone), preview.warnings.map(warning), files(preview.files)],
      label,
      run,
    };
  }, {
    remark: choice.anyway && "What clashes with later changes goes back too. A redo brings it all back.",
    anyway: restores || choice.anyway ? undefined : () => undo({ ...choice, anyway: true }),
  });
}

// read shows a note whole, as it was after a commit, and offers to restore it.
export function read(note, point) {
  ask(noteName(note), async () => {
    const { path, date, version } = await call("version", { note, point });
    const caption = el("figcaption", el("span.path", path), el("span.quiet", `${day(date)}, ${clock(date)}`));
    const next = version.exists ? () => undo({ note, point }) : undefined;
    return { body: [el("figure.file.whole-text", caption, content(version))], label: "Restore this version…", next };
  });
}

// answer accepts or rejects a problem, for those paths or else for all, after showing the node's question.
export function answer(code, accept, paths) {
  const label = accept ? "Accept" : "Reject";
  ask(label + "?", async () => {
    const question = await call("answer", { code, accept, paths }).catch((error) => error.question ?? Promise.reject(error));
    const run = async () => toast(el("span", "Done: " + (await call("answer", { code, accept, paths, caller: { token: question.confirm_token } })).done));
    return { body: [el("p.summary", question.summary)], label, run };
  });
}
