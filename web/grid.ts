import { make } from "./page";
import { isNumber, type Table } from "./server";

const LONGEST_CELL = 2000;

export function makeGrid({ columns, rows }: Table): HTMLElement {
  const kinds = columns.map((column) => (isNumber(column) ? "number" : ""));
  const heads = columns.map(({ name, type }, i) =>
    make("th", kinds[i], name, make("small", "", type)),
  );
  const body = make("tbody", "");
  for (const row of rows) {
    const cells = row.map((value, i) => {
      if (value === null) return make("td", `${kinds[i]} faint`, "NULL");
      return make(
        "td",
        kinds[i],
        value.length > LONGEST_CELL ? `${value.slice(0, LONGEST_CELL)}…` : value,
      );
    });
    body.append(make("tr", "", ...cells));
  }
  return make("table", "grid", make("thead", "", make("tr", "", ...heads)), body);
}

/** Of the lines of EXPLAIN ANALYZE, each with a bar for its time. */
export function makePlan({ rows }: Table): HTMLElement {
  const steps = rows.map(
    ([line]) => /^(.*): (\d+) rows, ([\d.]+) s(?:; (.*))?$/s.exec(line ?? "") ?? ["", line ?? ""],
  );
  const longest = Math.max(0.001, ...steps.map((step) => Number(step[3] ?? 0)));
  const lines = steps.map(([, name, count = "0", seconds = "0", remark = ""]) => {
    const bar = make("div", "bar");
    bar.style.width = `${(100 * Number(seconds)) / longest}%`;
    return make(
      "tr",
      "",
      make("td", "", name),
      make("td", "number", Number(count).toLocaleString("en")),
      make("td", "number", `${seconds} s`),
      make("td", "bars", bar),
      make("td", "faint", remark),
    );
  });
  const heads = [
    make("th", "", "Step"),
    make("th", "number", "Rows"),
    make("th", "number", "Time of all threads"),
    make("th", ""),
    make("th", "", "How"),
  ];
  return make(
    "table",
    "grid plan",
    make("thead", "", make("tr", "", ...heads)),
    make("tbody", "", ...lines),
  );
}
