import type uPlot from "uplot";

import { axis, drawChart, seriesFor, valueAxis } from "./charts";
import { makeGrid } from "./grid";
import { byId, make, messageOf, say, shortCount, shortSize } from "./page";
import { select } from "./server";

interface Panel {
  title: string;
  /** By their labels. One whose name ends in `_total` is shown as a rate. */
  metrics: Record<string, string>;
  format?: (value: number) => string;
}

const PANELS: Panel[] = [
  { title: "Cores in use", metrics: { used: "cpu_seconds_total", available: "cores" } },
  { title: "Rows read a second", metrics: { rows: "read_rows_total" } },
  { title: "Bytes read a second", metrics: { bytes: "read_bytes_total" }, format: shortSize },
  { title: "Read wait, in threads", metrics: { waiting: "read_wait_seconds_total" } },
  { title: "Memory", metrics: { resident: "resident_memory_bytes" }, format: shortSize },
  { title: "Queries a second", metrics: { all: "queries_total", failed: "failed_queries_total" } },
  { title: "Inserts a second", metrics: { inserts: "inserts_total" } },
  { title: "Rows inserted a second", metrics: { rows: "inserted_rows_total" } },
  { title: "Merges", metrics: { "begun a second": "merges_total", running: "running_merges" } },
  {
    title: "Kafka messages a second",
    metrics: { all: "kafka_messages_total", "dead letters": "kafka_dead_letters_total" },
  },
  { title: "Kafka lag", metrics: { offsets: "kafka_lag" } },
  {
    title: "Kafka errors",
    metrics: { "a second": "kafka_errors_total", partitions: "kafka_troubled_partitions" },
  },
];
const METRICS = PANELS.flatMap((panel) => Object.values(panel.metrics));
const HISTORY = `SELECT toUnixTimestamp64Milli(event_time) / 1000, ${METRICS.join(", ")} FROM system.metric_log`;
const RUNNING = `
  SELECT user, round(elapsed, 1) AS seconds, read_rows, formatReadableSize(peak_memory_usage) AS memory,
         query_id, query
  FROM system.processes WHERE elapsed > 0.1 ORDER BY elapsed DESC`;

function addPanel({ title, metrics, format = shortCount }: Panel): uPlot {
  const place = make("div", "");
  byId("panels").append(make("section", "", make("h2", "", title), place));
  const series = Object.keys(metrics).map((label, i): uPlot.Series => ({
    ...seriesFor(label, i),
    ...(i > 0 ? { fill: undefined } : {}),
    points: { show: false },
    // Without the pointer on it, the legend has the latest value.
    value: (chart, value, own, row) => format((row === null ? chart.data[own].at(-1) : value) ?? 0),
  }));
  const clock = (seconds: number): string => new Date(seconds * 1000).toLocaleTimeString("en-GB");
  const options: Parameters<typeof drawChart>[2] = {
    series: [
      { label: "at", value: (_, value) => (value === null ? "now" : clock(value)) },
      ...series,
    ],
    axes: [
      axis({ space: 90, size: 30, values: (_, ticks) => ticks.map(clock) }),
      valueAxis(format),
    ],
    scales: { y: { range: (_, __, most) => [0, most > 0 ? most * 1.1 : 1] } },
    cursor: { sync: { key: "dashboard" }, drag: { x: false } },
  };
  return drawChart(place, 150, options, [[], ...series.map(() => [])]);
}

/** Returns what loads the page's data anew, as it does by itself each second. */
export function startDashboard(): () => Promise<void> {
  const charts = PANELS.map(addPanel);
  let timer = 0;
  const refresh = async (): Promise<void> => {
    try {
      const samples = (await select(HISTORY)).rows.map((row) => row.map(Number));
      const valuesOf = (metric: string): number[] => {
        const i = METRICS.indexOf(metric) + 1;
        return samples
          .slice(1)
          .map((now, before) =>
            metric.endsWith("_total")
              ? Math.max(0, now[i] - samples[before][i]) / (now[0] - samples[before][0])
              : now[i],
          );
      };
      const times = samples.slice(1).map(([time]) => time);
      charts.forEach((chart, i) =>
        chart.setData([times, ...Object.values(PANELS[i].metrics).map(valuesOf)]),
      );
      const running = await select(RUNNING);
      byId("running").replaceChildren(
        running.rows.length > 0 ? makeGrid(running) : make("p", "faint", "None."),
      );
      say("dashboard-error", "");
    } catch (error) {
      say("dashboard-error", messageOf(error));
      // A wrong password is not tried again until another is given.
      if (messageOf(error).includes("AUTHENTICATION_FAILED")) return;
    }
    clearTimeout(timer);
    timer = setTimeout(() => void refresh(), 1000);
  };
  return refresh;
}
