// Talking to the node. The token stays in this tab, and goes only in a header.

const stopped = { code: "unreachable", message: "the page's server has stopped", hint: "Run `cabecao-node open` again." };

async function post(name, body, { key = sessionStorage.token, signal } = {}) {
  try {
    return await fetch("/api/" + name, { method: "POST", headers: { Authorization: "Bearer " + key }, body: JSON.stringify(body), signal });
  } catch {
    throw stopped;
  }
}

// call returns the answer's data, or throws the node's refusal.
export async function call(name, body = {}, options) {
  const answer = await (await post(name, body, options)).json().catch(() => ({ error: stopped }));
  if (answer.error) throw answer.error;
  return answer.data;
}

// picture returns the bytes of a stored file, or nothing if it is not a picture.
export async function picture(stored) {
  const response = await post("picture", stored);
  return response.ok ? response.blob() : undefined;
}

// enter trades the link's ticket for the token.
export async function enter() {
  const ticket = location.hash.slice(1);
  if (!ticket) return;
  history.replaceState(null, "", "/");
  try {
    sessionStorage.token = await call("enter", {}, { key: ticket });
  } catch (error) {
    if (!sessionStorage.token) throw error;
  }
}

// watch calls each with every state, until the signal or the server ends it.
export async function watch(each, signal) {
  const response = await post("watch", {}, { signal });
  if (!response.ok) throw (await response.json()).error;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw stopped;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    if (lines.length) each(JSON.parse(lines.at(-1)));
  }
}
