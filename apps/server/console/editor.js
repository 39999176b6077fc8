// The query's text area, and the coloured copy that lies under it.
import { element } from "./views.js";

const input = document.getElementById("query");
const paint = document.getElementById("paint");

const MOST_COLOURED = 20000; // characters
const TOKENS = new RegExp(
  [
    /(?<comment>\/\/.*|\/\*[^]*?(?:\*\/|$))/,
    /(?<string>"""[^]*?(?:"""|$)|"(?:\\.|[^"\\\n])*"?|'[^'\n]*')/,
    /(?<keyword>(?:^\s*|\|\s*)[a-z_]+\b)/,
    /(?<operator>\b(?:and|or|not|in|is|null|like|rlike|by|as|on|with|asc|desc|join|where)\b)/,
    /(?<call>[a-z_]\w*(?=\())/,
    /(?<number>\b\d[\d.]*)/,
    /`[^`]*`|[\w.@]+|[^]/,
  ]
    .map((part) => part.source)
    .join("|"),
  "gi",
);

function colour(text) {
  if (text.length > MOST_COLOURED) {
    return [text];
  }
  return [...text.matchAll(TOKENS)].map((match) => {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    return kind ? element("span", kind === "operator" ? "keyword" : kind, match[0]) : match[0];
  });
}

function repaint() {
  paint.replaceChildren(...colour(input.value), "\n");
  sessionStorage.setItem("query", input.value);
}

export function getText() {
  return input.value;
}

export function setText(text) {
  input.value = text;
  repaint();
}

// Both count from 1, and columns are code points.
export function markFault(line, column) {
  const text = input.value;
  const lines = text.split("\n");
  const inLine = [...(lines[line - 1] ?? "")].slice(0, column - 1).join("");
  const start = [...lines.slice(0, line - 1), inLine].join("\n").length;
  const word = text.slice(start).match(/^(?:[\w.@]+|"[^"\n]*"|`[^`\n]*`|.)/u)?.[0] ?? "";
  const [before, after] = [text.slice(0, start), text.slice(start + word.length)];
  const fault = element("span", "fault", word || " ");
  paint.replaceChildren(...colour(before), fault, ...colour(after), "\n");
  input.focus();
  input.setSelectionRange(start, start);
  fault.scrollIntoView({ block: "nearest" });
}

input.addEventListener("input", repaint);
setText(sessionStorage.getItem("query") ?? "");
