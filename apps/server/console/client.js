// Calls to the server. The token lasts as long as the browser's tab.

export const MOST_ROWS = 10000;

export class Refusal extends Error {
  constructor({ error, status }) {
    super(error.reason);
    Object.assign(this, { status, line: error.line, column: error.col });
  }
}

export function setToken(token) {
  sessionStorage.setItem("token", token);
}

async function call(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  // Without credentials the browser shows no password dialog of its own.
  const response = await fetch(path, { ...options, headers, credentials: "omit" });
  if (!response.ok) {
    throw new Refusal(await response.json());
  }
  return response;
}

export async function get(path) {
  return (await call(path)).json();
}

// A number keeps its spelling, since a long has more digits than JavaScript does.
export class Numeral {
  constructor(text) {
    this.text = text;
  }
  toString() {
    return this.text;
  }
}

function parse(text) {
  return JSON.parse(text, (_, value, context) =>
    typeof value === "number" ? new Numeral(context?.source ?? String(value)) : value,
  );
}

// A reply that is cut loses the warnings at its end, but its headers have the early ones.
function earlyWarnings(response) {
  const decode = (escapes) =>
    new TextDecoder().decode(Uint8Array.from(escapes.match(/\w\w/g), (hex) => parseInt(hex, 16)));
  const quoted = (response.headers.get("Warning") ?? "").matchAll(/"([^"]*)"/g);
  return [...quoted].map(([, text]) => text.replace(/(%\w\w)+/g, decode));
}

// The reply has a line for its head and one for each row, so it can be cut between rows.
async function readRows(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  let lines = 0;
  for (let piece; !(piece = await reader.read()).done; ) {
    let at = text.length - 1;
    text += piece.value;
    while ((at = text.indexOf("\n", at + 1)) >= 0) {
      if (++lines > MOST_ROWS && text[at - 1] === ",") {
        reader.cancel();
        const rows = parse(`${text.slice(0, at - 1)}]}`);
        return { ...rows, warnings: earlyWarnings(response), isCut: true };
      }
    }
  }
  return parse(text);
}

export async function query(text, signal) {
  const body = JSON.stringify({ query: text, profile: true });
  const response = await call("/_query", { method: "POST", body, signal });
  try {
    return await readRows(response);
  } catch (broken) {
    const outcome = response.headers.get("X-Esqlake-Outcome");
    if (outcome && !signal?.aborted) {
      await call(outcome); // throws the cause
    }
    throw broken;
  }
}
