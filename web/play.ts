import { makeChart } from "./charts";
import { Editor } from "./editor";
import { makeGrid, makePlan } from "./grid";
import { byId, make, messageOf, say, shortCount, shortSize } from "./page";
import { randomId, select, send, type Answer, type Table } from "./server";
import { showTables } from "./tables";

const MOST_ROWS = 10_000;
const TABS = ["grid", "chart", "plan"] as const;
const PROGRESS =
  "SELECT read_rows, read_bytes, elapsed, progress FROM system.processes WHERE query_id = {id:String}";

function amounts(rows: number, bytes: number, seconds: number): string {
  return `Read ${shortCount(rows)} rows, ${shortSize(bytes)} in ${seconds.toFixed(3)} s`;
}

function closingLine({ table, summary }: Answer): string {
  const count = table?.rows.length ?? 0;
  const result =
    count > MOST_ROWS
      ? `The first ${MOST_ROWS.toLocaleString("en")} rows`
      : `${count.toLocaleString("en")} row${count === 1 ? "" : "s"}`;
  const written =
    Number(summary.written_rows) > 0
      ? `Wrote ${shortCount(Number(summary.written_rows))} rows`
      : "Done";
  return `${table ? result : written}. ${amounts(Number(summary.read_rows), Number(summary.read_bytes), Number(summary.elapsed_ns) / 1e9)}.`;
}

class Play {
  private readonly editor = new Editor(byId("editor"), () => void this.run());
  private readonly session = { session_id: randomId(), session_timeout: "3600" };
  private running: AbortController | null = null;
  private tab: (typeof TABS)[number] = "grid";
  private latest: { sql: string; answer: Answer; plan?: Table } | null = null;

  constructor() {
    byId("run").addEventListener("click", () => void this.run());
    byId("cancel").addEventListener("click", () => this.running?.abort());
    for (const tab of TABS)
      byId(`${tab}-tab`).addEventListener("click", () => void this.choose(tab));
    this.show();
  }

  refresh(): Promise<void> {
    return this.attempt(() => showTables(this.editor));
  }

  /** One at a time. The server cancels a query whose connection ends. */
  private async attempt(work: () => Promise<void>): Promise<void> {
    if (this.running) return;
    const running = new AbortController();
    this.setRunning(running);
    say("error", "");
    try {
      await work();
    } catch (error) {
      say("status", running.signal.aborted ? "Cancelled." : "");
      if (!running.signal.aborted) say("error", messageOf(error));
    }
    this.setRunning(null);
  }

  private setRunning(running: AbortController | null): void {
    this.running = running;
    byId<HTMLButtonElement>("run").disabled = running !== null;
    byId<HTMLButtonElement>("cancel").disabled = running === null;
    byId("progress").hidden = running === null;
    byId("progress").removeAttribute("value");
  }

  private async execute(sql: string): Promise<Answer> {
    const id = randomId();
    let isOver = false;
    const watch = async (): Promise<void> => {
      await new Promise((resolve) => setTimeout(resolve, 250));
      const [row] = isOver ? [] : (await select(PROGRESS, { param_id: id })).rows;
      if (isOver) return;
      const [rows, bytes, seconds, share] = row?.map(Number) ?? [0, 0, 0, 0];
      say("status", amounts(rows, bytes, seconds));
      if (share > 0) byId<HTMLProgressElement>("progress").value = share;
      return watch();
    };
    // Whatever is wrong, the query's own answer says it.
    watch().catch(() => undefined);
    const limit = { max_result_rows: String(MOST_ROWS + 1), result_overflow_mode: "break" };
    try {
      // A result that goes to a file must be whole.
      const parameters = {
        ...this.session,
        ...(/\boutfile\b/i.test(sql) ? {} : limit),
        query_id: id,
      };
      return await send(sql, parameters, this.running?.signal);
    } finally {
      isOver = true;
    }
  }

  private run(): Promise<void> {
    return this.attempt(async () => {
      this.latest = null;
      if (this.tab === "plan") this.tab = "grid";
      this.show();
      say("warning", "");
      let hasChanges = false;
      for (const sql of this.editor.statements()) {
        const answer = await this.execute(sql);
        this.latest = { sql, answer };
        hasChanges ||= answer.text === "";
        say("status", closingLine(answer));
        if (answer.warning) say("warning", `Warning: ${answer.warning}`);
      }
      this.show();
      if (hasChanges) await showTables(this.editor);
    });
  }

  private async choose(tab: Play["tab"]): Promise<void> {
    this.tab = tab;
    this.show();
    const latest = this.latest;
    if (tab !== "plan" || !latest?.answer.table || latest.plan) return;
    await this.attempt(async () => {
      latest.plan = (await this.execute(`EXPLAIN ANALYZE ${latest.sql}`)).table ?? undefined;
      say("status", closingLine(latest.answer));
      this.show();
    });
  }

  private show(): void {
    for (const tab of TABS) byId(`${tab}-tab`).ariaSelected = String(tab === this.tab);
    try {
      byId("result").replaceChildren(this.content());
    } catch (error) {
      byId("result").replaceChildren(make("p", "faint", messageOf(error)));
    }
  }

  private content(): HTMLElement | string {
    if (!this.latest) return "";
    const { answer, plan } = this.latest;
    if (!answer.table) return make("pre", "", answer.text);
    if (this.tab === "plan") return plan ? makePlan(plan) : "";
    const shown = { ...answer.table, rows: answer.table.rows.slice(0, MOST_ROWS) };
    return this.tab === "grid" ? makeGrid(shown) : makeChart(shown);
  }
}

/** Returns what loads the page's data anew. */
export function startPlay(): () => Promise<void> {
  const play = new Play();
  return () => play.refresh();
}
