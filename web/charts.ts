import uPlot from "uplot";

import { make, shortCount } from "./page";
import { isNumber, isTime, type Table } from "./server";

const COLOURS = [
  "#2f7ed8",
  "#e8833a",
  "#2fa577",
  "#c850a0",
  "#8a6fdf",
  "#c9a227",
  "#d9534f",
  "#5bb5c9",
];
const MOST_BARS = 60;

export function seriesFor(label: string, place: number): uPlot.Series {
  const stroke = COLOURS[place % COLOURS.length];
  return { label, stroke, fill: `${stroke}22`, width: 2 };
}

export function axis(own: uPlot.Axis = {}): uPlot.Axis {
  const lines = { stroke: "#88888833", width: 1 };
  return { stroke: getComputedStyle(document.body).color, grid: lines, ticks: lines, ...own };
}

export function valueAxis(format: (value: number) => string): uPlot.Axis {
  return axis({ size: 70, values: (_, ticks) => ticks.map(format) });
}

/** The chart follows the width of `place`, and ends when that leaves the page. */
export function drawChart(
  place: HTMLElement,
  height: number,
  options: Omit<uPlot.Options, "width" | "height">,
  data: uPlot.AlignedData,
): uPlot {
  const chart = new uPlot({ ...options, width: 600, height }, data, place);
  const observer = new ResizeObserver(() => {
    if (place.isConnected) return chart.setSize({ width: place.clientWidth, height });
    observer.disconnect();
    chart.destroy();
  });
  observer.observe(place);
  return chart;
}

type Lines = Map<string, Map<string, number | null>>;

/** A line for each column of numbers, and for each value of the other columns after the first. */
function linesOf({ columns, rows }: Table): Lines {
  const others = columns.map((_, i) => i).slice(1);
  const numbers = others.filter((i) => isNumber(columns[i]));
  const texts = others.filter((i) => !isNumber(columns[i]));
  // Numbers are keys too, such as ids, for as long as the rows cannot be told apart without them.
  const areApart = (count: number): boolean => {
    const keys = [0, ...texts, ...numbers.slice(0, count)];
    return new Set(rows.map((row) => JSON.stringify(keys.map((i) => row[i])))).size === rows.length;
  };
  let keyCount = 0;
  while (keyCount < numbers.length - 1 && !areApart(keyCount)) ++keyCount;
  const measures = numbers.slice(keyCount);
  const labels = others.filter((i) => !measures.includes(i));
  const lines: Lines = new Map();
  for (const row of rows) {
    for (const i of measures) {
      const parts = labels.map((label) => row[label] ?? "NULL");
      if (measures.length > 1 || labels.length === 0) parts.push(columns[i].name);
      const line = lines.get(parts.join(", ")) ?? new Map<string, number | null>();
      const value = Number(row[i] ?? NaN);
      if (line.has(row[0] ?? "NULL"))
        throw new Error(
          `Several rows have ${row[0]} in the first column. Group by it for a chart.`,
        );
      lines.set(
        parts.join(", "),
        line.set(row[0] ?? "NULL", Number.isFinite(value) ? value : null),
      );
    }
  }
  if (lines.size === 0)
    throw new Error("A chart needs rows with a key in the first column, and numbers in another.");
  return lines;
}

/** Times are drawn as they are written, whatever the browser's zone. */
function secondsOf(text: string): number {
  return Date.parse(`${text.replace(" ", "T")}${text.includes(" ") ? "Z" : ""}`) / 1000;
}

/** Whether its rows fall by their last column, as in a top list, and not by their first. */
function isRanked({ columns, rows }: Table): boolean {
  const isSorted = (i: number, sign: number): boolean =>
    rows.slice(1).every((row, before) => sign * (Number(row[i]) - Number(rows[before][i])) >= 0);
  return isSorted(columns.length - 1, -1) && !isSorted(0, 1) && !isSorted(0, -1);
}

/** Lines over times or numbers, and else bars. Throws if the table does not suit a chart. */
export function makeChart(table: Table): HTMLElement {
  const all = [...linesOf(table)];
  const lines = all.slice(0, COLOURS.length);
  const first = table.columns[0];
  const hasBars = !isTime(first) && (!isNumber(first) || isRanked(table));
  const placeOf = isTime(first) ? secondsOf : Number;
  const allKeys = [...new Set(table.rows.map((row) => row[0] ?? "NULL"))];
  const keys = hasBars
    ? allKeys.slice(0, MOST_BARS)
    : allKeys
        .filter((key) => Number.isFinite(placeOf(key)))
        .sort((a, b) => placeOf(a) - placeOf(b));
  const places = keys.map((key, i) => (hasBars ? i : placeOf(key)));

  const series = lines.map(([label], i): uPlot.Series => {
    const own = seriesFor(label, i);
    if (!hasBars) return { ...own, spanGaps: true };
    const width = 0.8 / lines.length;
    const x0 = { unit: 1, values: () => places.map((place) => place - 0.4 + i * width) } as const;
    const paths = uPlot.paths.bars?.({ disp: { x0, size: { unit: 1, values: () => [width] } } });
    return { ...own, fill: own.stroke, width: 0, points: { show: false }, paths };
  });
  const barAxis = axis({
    splits: () => places,
    values: () => keys.map((key) => key.slice(0, 18)),
    rotate: keys.length > 8 ? -40 : 0,
    size: 100,
    grid: { show: false },
  });
  const options: Omit<uPlot.Options, "width" | "height"> = {
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    series: [
      { label: first.name, value: (_chart, _value, _series, i) => (i === null ? "--" : keys[i]) },
      ...series,
    ],
    axes: [hasBars ? barAxis : axis(), valueAxis(shortCount)],
    scales: hasBars
      ? {
          x: { time: false, range: [-0.6, keys.length - 0.4] },
          y: { range: (_, least, most) => [Math.min(0, least), Math.max(0, most) || 1] },
        }
      : { x: { time: isTime(first) } },
  };
  const place = make("div", "chart");
  drawChart(place, 380, options, [
    places,
    ...lines.map(([, line]) => keys.map((key) => line.get(key) ?? null)),
  ]);
  if (all.length > lines.length || allKeys.length > keys.length) {
    place.append(
      make(
        "p",
        "faint",
        `Only ${lines.length} of ${all.length} series and ${keys.length} of ${allKeys.length} keys are drawn.`,
      ),
    );
  }
  return place;
}
