// The page as a whole: it follows the node's state, and shows the machines and the problems.

import { answer, toast } from "./actions.js";
import { enter, watch } from "./api.js";
import { showWaysBack } from "./back.js";
import { showConflicts } from "./conflicts.js";
import { $, button, count, el, failure, keyed, prose } from "./dom.js";
import { showTimeline } from "./timeline.js";

const states = {
  synced: ["good", "Synced"], syncing: ["good", "Syncing"], held: ["wait", "Holding a consolidation"],
  paused: ["wait", "Paused"], blocked: ["bad", "Stuck"], stopped: ["off", "Not running"],
};
// The node words the headline. It is the state, unless that alone would mislead.
const headline = (status) => states[status.headline] ?? ["wait", status.headline];
const notices = {
  paused: "Nothing goes in or out until you run `cabecao-node resume`.",
  stopped: "The node is not running, so changes stay on this machine. Start it with `cabecao-node run`.",
};

function notice(content) {
  $("notice").replaceChildren(...(content ?? []));
  $("notice").hidden = !content;
}

function standing(up, stuck, behind) {
  const lag = behind ? `, ${count(behind, "commit")} behind` : "";
  if (stuck) return ["bad", "Stuck" + lag];
  if (!up) return ["off", "Offline" + lag];
  return [behind ? "wait" : "good", "Online" + lag];
}

function showMachines(status) {
  const rows = [[status.machine, "this machine", ...headline(status)]];
  for (const peer of status.peers) {
    const [tone, text] = standing(peer.online, peer.stuck || peer.problems.length, peer.behind);
    const transfer = status.transfers.find((t) => t.machine === peer.machine);
    const doing = transfer ? `, sending (${(transfer.bytes / 1e6).toFixed(1)} MB so far)` : status.consolidation === peer.machine ? ", consolidating" : "";
    rows.push([peer.machine, "", tone, status.running ? text + doing : "Unknown"]);
  }
  if (status.remote.name) {
    const stuck = status.problems.some((problem) => problem.code.startsWith("remote_"));
    const [tone, text] = standing(status.remote.reachable, stuck, status.remote.behind);
    rows.push([status.remote.name, "the remote", tone, status.running ? text : "Unknown"]);
  }
  $("machines").replaceChildren(...rows.map(([name, role, tone, text]) =>
    el("li.dot." + tone, el("strong", name), role && el("span.quiet", " " + role), el("div.quiet", text))));
}

const mostPaths = 200;

// pathPicker lets the person answer for some of a problem's paths. While all are ticked, picked gives undefined.
function pathPicker(paths) {
  const boxes = paths.slice(0, mostPaths).map((path) => el("input", { type: "checkbox", checked: true, value: path }));
  const node = el("details.paths", el("summary", `Choose among the ${paths.length} files`),
    boxes.map((box) => el("label", box, el("span.path", box.value))));
  const picked = () => boxes.every((box) => box.checked) ? undefined : boxes.filter((box) => box.checked).map((box) => box.value);
  return { node, picked };
}

function showProblems({ status, answers }) {
  const problems = [...status.problems, ...status.peers.flatMap((peer) => peer.problems.map((problem) => ({ ...problem, on: peer.machine, key: peer.key })))];
  keyed($("problems"), problems, (problem) => JSON.stringify(problem), (problem) => {
    const choices = problem.on ? [] : ["accept", "reject"].filter((verb) => answers[problem.code][verb]);
    const picker = choices.length && problem.paths.length > 1 ? pathPicker(problem.paths) : undefined;
    const decide = (verb) => {
      const paths = picker?.picked();
      if (paths?.length === 0) toast(el("span", "Tick the files that this answer is for."));
      else answer(problem.code, verb === "accept", paths);
    };
    return el("article.card.problem",
      el("p", el("strong", problem.on ? `On ${problem.on}: ` : "", problem.message)),
      el("p.quiet", problem.on ? `There, ` + problem.fix.charAt(0).toLowerCase() : problem.fix.charAt(0), prose(problem.fix.slice(1))),
      picker?.node,
      choices.map((verb) => el("div.buttons",
        button("." + verb, verb === "accept" ? "Accept" : "Reject", () => decide(verb)), el("span", answers[problem.code][verb]))));
  });
}

let heads;

function show(state) {
  if (state.error) return notice(failure(state.error));
  const { status } = state;
  const [tone, label] = headline(status);
  const name = status.brain.split(/[\\/]/).at(-1);
  $("brain").textContent = name;
  document.title = `${name} · ${label}`;
  Object.assign($("state"), { className: "dot " + tone, textContent: label });
  notice(notices[status.state] && prose(notices[status.state]));
  $("app").hidden = false;
  showMachines(status);
  showProblems(state);
  showConflicts(status);
  const now = [status.head, status.remote.head, ...status.peers.map((peer) => peer.head)].join();
  if (now !== heads) {
    showTimeline(status);
    showWaysBack(heads ? 2000 : 0);
  }
  heads = now;
}

let watching;

// follow watches only while the tab can be seen, so that a forgotten one costs the node nothing.
async function follow() {
  watching?.abort();
  if (document.hidden && heads) return;
  const { signal } = (watching = new AbortController());
  try {
    await watch(show, signal);
  } catch (error) {
    if (signal.aborted) return;
    notice(failure(error));
    Object.assign($("state"), { className: "dot off", textContent: "Disconnected" });
  }
}

const start = () => enter().then(follow, (error) => notice(failure(error)));
document.addEventListener("visibilitychange", follow);
addEventListener("hashchange", start);
start();
