export interface Column {
  name: string;
  type: string;
}

/** Values are text, so that no digit is lost. */
export interface Table {
  columns: Column[];
  rows: (string | null)[][];
}

export interface Answer {
  /** Null if the statement has no result, or names a format of its own. */
  table: Table | null;
  text: string;
  summary: Record<string, string>;
  warning: string;
}

const FORMAT = "TabSeparatedWithNamesAndTypes";
const MOST_CHARACTERS = 50_000_000;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", b: "\b", f: "\f", 0: "\0" };

function authorization(): string {
  const pair = ["user", "password"].map((key) => sessionStorage.getItem(key) ?? "").join(":");
  return `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(pair)))}`;
}

function parseTable(text: string): Table {
  const unescape = (field: string): string | null =>
    field === "\\N" ? null : field.replace(/\\(.)/g, (_, mark: string) => ESCAPES[mark] ?? mark);
  const lines = text.split("\n").slice(0, -1);
  const [names, types, ...rows] = lines.map((line) => line.split("\t").map(unescape));
  const columns = names.map((name, i) => ({ name: name ?? "", type: types[i] ?? "" }));
  // An empty line stands before the row of WITH TOTALS.
  return { columns, rows: rows.filter((row) => row.length === columns.length) };
}

async function readText(response: Response): Promise<string> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  for (let part = await reader?.read(); part?.done === false; part = await reader?.read()) {
    text += part.value;
    if (text.length > MOST_CHARACTERS) {
      await reader?.cancel();
      throw new Error("The result is too large for the console. Add a LIMIT.");
    }
  }
  return text;
}

/** Throws the server's error. `parameters` are those of the URL. */
export async function send(
  sql: string,
  parameters: Record<string, string> = {},
  signal?: AbortSignal,
): Promise<Answer> {
  const query = new URLSearchParams({
    default_format: FORMAT,
    wait_end_of_query: "1",
    ...parameters,
  });
  const headers = { Authorization: authorization() };
  const response = await fetch(`./?${query}`, { method: "POST", body: sql, headers, signal });
  const text = await readText(response);
  if (!response.ok)
    throw new Error(text.replace("DB::Exception: ", "").replace(/ \(version .*/, ""));
  const hasTable = text !== "" && response.headers.get("X-ClickHouse-Format") === FORMAT;
  return {
    table: hasTable ? parseTable(text) : null,
    text,
    summary: JSON.parse(response.headers.get("X-ClickHouse-Summary") ?? "{}") as Answer["summary"],
    warning: response.headers.get("X-Tallystick-Warning") ?? "",
  };
}

export async function select(sql: string, parameters: Record<string, string> = {}): Promise<Table> {
  return (await send(sql, parameters)).table ?? { columns: [], rows: [] };
}

export function isNumber(column: Column): boolean {
  return /^(LowCardinality\(|Nullable\(|SimpleAggregateFunction\(\w+, )*(U?Int\d|Float|Decimal)/.test(
    column.type,
  );
}

export function isTime(column: Column): boolean {
  return /^(LowCardinality\(|Nullable\()*Date/.test(column.type);
}

export function randomId(): string {
  return crypto.getRandomValues(new BigUint64Array(2)).join("-");
}
