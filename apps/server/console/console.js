// Ties the page together.
import { showChart } from "./chart.js";
import { MOST_ROWS, get, query, setToken } from "./client.js";
import { getText, markFault, setText } from "./editor.js";
import { count, element, showPlan, showTable } from "./views.js";

const byId = (id) => document.getElementById(id);

let running = null; // an AbortController
let shown = null; // { text, result, hasPlan }

function note(kind, text) {
  byId("notes").append(element("p", kind, text));
}

function explain(failure) {
  if (failure.status === 401) {
    byId("sign-in").hidden = false;
    byId("token").focus();
  }
  return failure.message;
}

// ---- Results

async function loadPlan(answer) {
  answer.hasPlan = true;
  byId("plan").replaceChildren();
  const plan = await query(`EXPLAIN ${answer.text}`).catch(() => ({ values: [] }));
  if (answer === shown) {
    showPlan(byId("plan"), plan.values.flat(), answer.result.profile);
  }
}

function selectTab(name) {
  for (const tab of byId("tabs").children) {
    const panel = tab.getAttribute("aria-controls");
    tab.ariaSelected = panel === name;
    byId(panel).hidden = panel !== name;
  }
  if (name === "rows") {
    showChart(byId("chart"), shown.result);
  } else if (!shown.hasPlan) {
    loadPlan(shown);
  }
}

const currentTab = () => (byId("rows").hidden ? "plan" : "rows");

function showResult(text, result) {
  shown = { text, result };
  result.warnings?.forEach((warning) => note("warning", warning));
  if (result.isCut) {
    note("warning", `Stopped after the first ${count(MOST_ROWS, "row")}. There are more.`);
  }
  byId("result").hidden = false;
  showTable(byId("table"), result);
  selectTab(currentTab());
  const rows = count(result.values.length, "row");
  return result.isCut ? `first ${rows}` : `${rows} in ${Number(result.profile.took_ms).toFixed(1)} ms`;
}

function showFailure(text, failure) {
  if (failure.name === "AbortError") {
    return "Cancelled";
  }
  note("error", explain(failure));
  if (failure.line && text === getText()) {
    markFault(failure.line, failure.column);
  }
  return "Failed";
}

function setRunning(controller) {
  running = controller;
  byId("run").disabled = Boolean(controller);
  byId("cancel").disabled = !controller;
}

async function run() {
  const text = getText();
  if (running || !text.trim()) {
    return;
  }
  setRunning(new AbortController());
  byId("notes").replaceChildren();
  byId("result").hidden = true;
  byId("status").value = "Running";
  const start = performance.now();
  const tick = () => `Running for ${((performance.now() - start) / 1000).toFixed(1)} s`;
  const timer = setInterval(() => (byId("status").value = tick()), 100);
  try {
    byId("status").value = showResult(text, await query(text, running.signal));
  } catch (failure) {
    byId("status").value = showFailure(text, failure);
  } finally {
    clearInterval(timer);
    setRunning(null);
  }
}

// ---- Datasets

async function describe(source, item) {
  try {
    for (const { name, type } of (await query(`${source} | LIMIT 0`)).columns) {
      item.append(element("div", "field", element("span", "", name), element("span", "faint", type)));
    }
    const preview = element("button", "", "Preview");
    preview.onclick = () => {
      setText(`${source}\n| LIMIT 100`);
      run();
    };
    item.append(preview);
  } catch (failure) {
    item.append(element("p", "faint", explain(failure)));
  }
}

function datasetItem({ name }) {
  const item = element("details", "", element("summary", "", name));
  const source = `FROM ${/^[\w.-]+$/.test(name) ? name : JSON.stringify(name)}`;
  item.addEventListener("toggle", () => describe(source, item), { once: true });
  return item;
}

async function connect() {
  try {
    byId("version").textContent = (await get("/")).version.esqlake;
    byId("sign-in").hidden = true;
    const { datasets } = await get("/_query/dataset");
    const none = element("p", "faint", 'None in the catalog. Name a file: FROM "data/*.parquet"');
    byId("datasets").replaceChildren(...(datasets.length ? datasets.map(datasetItem) : [none]));
  } catch (failure) {
    byId("datasets").replaceChildren(element("p", "faint", explain(failure)));
  }
}

// ---- Events

byId("run").onclick = run;
byId("cancel").onclick = () => running?.abort();
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  setToken(byId("token").value.trim());
  event.target.reset();
  connect();
};
for (const tab of byId("tabs").children) {
  tab.onclick = () => selectTab(tab.getAttribute("aria-controls"));
}
addEventListener("resize", () => shown && selectTab(currentTab()));
addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    run();
  } else if (event.key === "Escape") {
    running?.abort();
  }
});
connect();
