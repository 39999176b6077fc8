// Bars for a bucketed result: a key along the axis, perhaps a second key that splits each bar, and
// numbers to measure.
import { element, isNumeric, spell } from "./views.js";

const HEIGHT = 200;
const MARGIN = { left: 52, bottom: 22 };
const MOST_BARS = 2000;
const MOST_NAMED_BARS = 60;
const COLOURS = 8;

const isDate = (column) => column.type.startsWith("date");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

// STATS puts its keys last, so a number is the key only if nothing else can be.
function chooseRoles({ columns, values }) {
  const all = columns.map((_, i) => i);
  const numbers = all.filter((i) => isNumeric(columns[i]));
  const keys = all.filter((i) => !numbers.includes(i));
  const axis = keys.find((i) => isDate(columns[i])) ?? keys[0] ?? numbers.pop();
  const split = keys.find((i) => i !== axis);
  const distinct = new Set(values.map((row) => JSON.stringify([row[axis], row[split]])));
  const isGrouped = keys.length <= 2 && distinct.size === values.length;
  return isGrouped && numbers.length && values.length > 1 ? { axis, split, numbers } : null;
}

// Gives each key a place from 0 to `slots` - 1. Dates and numbers keep their gaps.
function layOut(column, keys) {
  const scalar = isDate(column) ? Date.parse : isNumeric(column) ? Number : () => NaN;
  const sorted = keys.filter((key) => Number.isFinite(scalar(key)));
  if (sorted.length < 2) {
    const places = new Map(keys.map((key, i) => [key, i]));
    return keys.length <= MOST_NAMED_BARS ? { places, slots: keys.length } : null;
  }
  sorted.sort((a, b) => scalar(a) - scalar(b));
  const step = Math.min(...sorted.slice(1).map((key, i) => scalar(key) - scalar(sorted[i])));
  const places = new Map(sorted.map((key) => [key, (scalar(key) - scalar(sorted[0])) / step]));
  let slots = places.get(sorted.at(-1)) + 1;
  for (const key of keys.filter((other) => !places.has(other))) {
    places.set(key, slots++); // null
  }
  return slots <= MOST_BARS ? { places, slots } : null;
}

function ticks(low, high) {
  const rough = (high - low || 1) / 4;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((times) => times * unit >= rough);
  const first = Math.floor(low / step);
  const length = Math.max(Math.ceil(high / step) - first, 1) + 1;
  return Array.from({ length }, (_, i) => (first + i) * step);
}

// The series that weigh most get a colour each, and the rest share the last one.
function stack(values, { axis, split }, measure) {
  const bars = values
    .map((row) => ({ key: spell(row[axis]), name: spell(row[split]), value: Number(row[measure]) }))
    .filter((bar) => Number.isFinite(bar.value));
  const weights = new Map();
  for (const { name, value } of bars) {
    weights.set(name, (weights.get(name) ?? 0) + Math.abs(value));
  }
  const series = [...weights.keys()].sort((a, b) => weights.get(b) - weights.get(a));
  const ranks = new Map(series.map((name, i) => [name, i]));
  const ends = new Map();
  for (const bar of bars.sort((a, b) => ranks.get(a.name) - ranks.get(b.name))) {
    const side = `${bar.value < 0} ${bar.key}`;
    bar.colour = Math.min(ranks.get(bar.name), COLOURS - 1);
    bar.from = ends.get(side) ?? 0;
    ends.set(side, (bar.to = bar.from + bar.value));
  }
  return { bars, series, scale: ticks(Math.min(0, ...ends.values()), Math.max(0, ...ends.values())) };
}

function axisLabels(column, places, x, band, width) {
  const keys = [...places.keys()];
  const idle = [/T00:00:00\.0+Z$/, /:00\.0+Z$/, /\.0+Z$/].find((end) =>
    keys.every((key) => key === "null" || end.test(key)),
  );
  const labels = [];
  let free = 0;
  for (const [key, place] of places) {
    const date = isDate(column) && key.replace(idle ?? "Z", "").replace("T", " ");
    const text = date || (key.length > 20 ? `${key.slice(0, 19)}…` : key);
    const [middle, reach] = [x(place) + band / 2, text.length * 3.4 + 8];
    if (middle - reach >= free && middle + reach <= width + 20) {
      labels.push(shape("text", { x: middle, y: HEIGHT - 6, "text-anchor": "middle" }, text));
      free = middle + reach;
    }
  }
  return labels;
}

function draw(width, column, { places, slots }, { bars, scale }, isSplit) {
  const band = (width - MARGIN.left) / slots;
  const thickness = Math.min(band > 4 ? band * 0.8 : band, 80);
  const x = (place) => MARGIN.left + place * band;
  const y = (value) =>
    ((HEIGHT - MARGIN.bottom) * (scale.at(-1) - value)) / (scale.at(-1) - scale[0]);
  const grid = scale.flatMap((tick) => [
    shape("line", { x1: MARGIN.left, x2: width, y1: y(tick), y2: y(tick) }),
    shape("text", { x: x(0) - 8, y: y(tick) + 4, "text-anchor": "end" }, compact.format(tick)),
  ]);
  const rectangles = bars.map(({ key, name, value, colour, from, to }) => {
    const box = {
      class: `series-${colour}`,
      x: x(places.get(key)) + (band - thickness) / 2,
      y: Math.min(y(from), y(to)),
      width: thickness,
      height: Math.abs(y(from) - y(to)),
    };
    return shape("rect", box, shape("title", {}, `${key}${isSplit ? `, ${name}` : ""}: ${value}`));
  });
  const labels = axisLabels(column, places, x, band, width);
  return shape("svg", { role: "img", "aria-label": "Chart" }, ...grid, ...rectangles, ...labels);
}

function legend(series) {
  const names = series.length > COLOURS ? [...series.slice(0, COLOURS - 1), "others"] : series;
  return names.map((name, i) => element("span", `key series-${i}`, name));
}

// Leaves the place empty if the result is not bucketed.
export function showChart(place, result, measure) {
  place.replaceChildren();
  const { columns, values } = result;
  const roles = result.isCut ? null : chooseRoles(result);
  const keys = roles && [...new Set(values.map((row) => spell(row[roles.axis])))];
  const layout = roles && layOut(columns[roles.axis], keys);
  if (!layout) {
    return;
  }
  measure ??= roles.numbers[0];
  const stacked = stack(values, roles, measure);
  const isSplit = roles.split !== undefined;
  const options = roles.numbers.map((i) => new Option(columns[i].name, i, false, i === measure));
  const choice = element("select", "", ...options);
  choice.ariaLabel = "Measure";
  choice.onchange = () => showChart(place, result, Number(choice.value));
  const by = element("span", "faint", `by ${columns[roles.axis].name}`);
  const caption = element("figcaption", "", choice, by, ...(isSplit ? legend(stacked.series) : []));
  place.append(caption);
  place.append(draw(caption.clientWidth, columns[roles.axis], layout, stacked, isSplit));
}
