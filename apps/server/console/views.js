// The table and the plan. Whatever comes from the server is only ever put into text nodes.

const ROWS_AT_A_TIME = 200;

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

export function isNumeric(column) {
  return ["integer", "long", "unsigned_long", "double"].includes(column.type);
}

export function spell(value) {
  return Array.isArray(value) ? `[${value.join(", ")}]` : String(value);
}

export function count(number, noun) {
  return `${Number(number).toLocaleString("en")} ${noun}${Number(number) === 1 ? "" : "s"}`;
}

function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

function cell(value, kind) {
  const text = spell(value);
  const node = element("td", value === null ? `${kind} null` : kind, text);
  if (text.length > 60) {
    node.title = text;
  }
  return node;
}

// More rows are added as the reader nears the end.
export function showTable(place, { columns, values }) {
  const kinds = columns.map((column) => (isNumeric(column) ? "numeric" : ""));
  const titles = columns.map(({ name, type }, i) =>
    element("th", kinds[i], name, element("small", "", type)),
  );
  const body = element("tbody", "");
  const addRows = () => {
    for (const row of values.slice(body.rows.length, body.rows.length + ROWS_AT_A_TIME)) {
      body.append(element("tr", "", ...row.map((value, i) => cell(value, kinds[i]))));
    }
  };
  addRows();
  const head = element("thead", "", element("tr", "", ...titles));
  place.replaceChildren(element("table", "", head, body));
  place.scrollTo(0, 0);
  place.onscroll = () => {
    if (place.scrollTop + 2 * place.clientHeight > place.scrollHeight) {
      addRows();
    }
  };
}

function counts(profile) {
  const number = (key) => Number(profile[key]).toLocaleString("en");
  const tile = (name, value, kind = "") =>
    element("div", kind, element("dt", "", name), element("dd", "", value));
  const savings = Object.keys(profile).filter((key) => key.includes("_by_") && profile[key] > 0);
  return element(
    "dl",
    "counts",
    tile("files read", `${number("files_read")} of ${number("files_total")}`),
    tile("row groups read", `${number("row_groups_read")} of ${number("row_groups_total")}`),
    tile("rows read", number("rows_read")),
    tile("bytes read", size(profile.bytes_read)),
    tile("peak memory", size(profile.peak_memory)),
    ...savings.map((key) => tile(key.replaceAll("_", " "), number(key), "skipped")),
  );
}

// A numbered line of the plan is the operator with that number in the profile.
function planLine(line, profile) {
  const [, step, name] = line.match(/^ +(\d+) (\w+)/) ?? [];
  const operator = profile?.operators[step];
  if (!operator || operator.operator !== name) {
    return [line, "\n"];
  }
  const rows = name === "Result" ? operator.rows_in : operator.rows_out;
  return [line, element("span", "cost", `${count(rows, "row")}, ${operator.cpu_ms} ms`), "\n"];
}

// `lines` is what EXPLAIN gives. A result that was cut has no profile.
export function showPlan(place, lines, profile) {
  const sections = [];
  for (const line of lines) {
    if (line.startsWith(" ")) {
      sections.at(-1)?.[1].append(...planLine(line.slice(2), profile));
    } else {
      const [title, rest] = line.split(": ");
      sections.push([element("h2", "", title), element("pre", "", rest ?? "")]);
    }
  }
  const lastFirst = sections.reverse().flat();
  place.replaceChildren(...(profile ? [counts(profile)] : []), ...lastFirst);
}
