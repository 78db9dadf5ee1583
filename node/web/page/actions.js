// Doing things: each is shown first, and goes ahead only on what was shown.

import { call } from "./api.js";
import { files } from "./diff.js";
import { $, button, count, el, failure, prose } from "./dom.js";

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
  $("cancel").focus();
}

const warning = (text) => el("p.warning", prose(text));

// ask shows what prepare returns, and then carries it out. If the notes changed in between, it asks again.
// If that is refused for a clash, anyway is offered.
async function ask(title, prepare, { remark, anyway } = {}) {
  const mine = ++turn;
  const current = () => mine === turn && dialog.open;
  const refused = (error) => show(title, [el("p.warning", failure(error))], "Undo anyway…", error.code === "conflict" ? anyway : undefined);
  show(title, [el("p.quiet", "Looking…")]);
  try {
    const plan = await prepare();
    if (!current()) return;
    show(plan.title ?? title, [remark && warning(remark), ...plan.body], plan.label, plan.run && (async () => {
      $("confirm").disabled = true;
      try {
        await plan.run();
        if (current()) dialog.close();
      } catch (error) {
        if (error.code === "invalid_token") ask(title, prepare, { anyway, remark: "Nothing was done: the notes changed, or this was open too long. This is what it would do now." });
        else refused(error);
      }
    }));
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

// undo previews and makes an undo of {op} or {session}, or a restore to {point}.
export function undo(choice) {
  ask("Preview", async () => {
    const preview = await call("preview", choice);
    const [label, past] = words[preview.kind];
    const targets = preview.undone.slice(0, 8).map((target) => el("li", target.changes[0] ?? target.op));
    if (preview.undone.length > targets.length) targets.push(el("li", `and ${preview.undone.length - targets.length} more`));
    const run = async () => done(past, await call(choice.point ? "restore" : "undo", { ...choice, caller: { token: preview.confirm_token } }));
    return {
      title: `${label} ${choice.point ? "" : count(preview.undone.length, "change") + " "}on every machine?`,
      body: [choice.point && el("p", preview.title), el("ul.targets", targets), preview.warnings.map(warning), files(preview.files)],
      label,
      run: preview.files.length || (!choice.point && preview.undone.length) ? run : undefined,
    };
  }, {
    remark: choice.anyway && "What clashes with later changes goes back too. A redo brings it all back.",
    anyway: choice.point || choice.anyway ? undefined : () => undo({ ...choice, anyway: true }),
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
