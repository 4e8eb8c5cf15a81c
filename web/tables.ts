import type { Editor } from "./editor";
import { byId, make, shortCount } from "./page";
import { select } from "./server";

const LISTING = `
  SELECT c.database, c.table, t.total_rows, c.name, c.type
  FROM system.columns AS c JOIN system.tables AS t ON c.database = t.database AND c.table = t.name
  ORDER BY c.database = 'system', c.database, c.table, c.position`;

function asName(name: string): string {
  return /^[A-Za-z_]\w*$/.test(name) ? name : `\`${name.replace(/[\\`]/g, "\\$&")}\``;
}

/** Fills the side bar. A click on a name puts it in the editor. */
export async function showTables(editor: Editor): Promise<void> {
  const { rows } = await select(LISTING);
  const nameButton = (label: string, text: string): HTMLElement => {
    const button = make("button", "name", label);
    button.addEventListener("click", () => editor.insert(text));
    return button;
  };
  const databases = new Map<string, HTMLElement>();
  const tables = new Map<string, HTMLElement>();
  const schema = new Map<string, string[]>();
  for (const [database, table, count, column, type] of rows.map((row) =>
    row.map((value) => value ?? ""),
  )) {
    if (!databases.has(database)) {
      const list = make("details", "database", make("summary", "", database));
      list.open = database !== "system";
      databases.set(database, list);
    }
    const path = (database === "default" ? "" : `${asName(database)}.`) + asName(table);
    if (!tables.has(path)) {
      const size = make("small", "", count === "" ? "" : shortCount(Number(count)));
      const list = make("details", "", make("summary", "", nameButton(table, path), size));
      databases.get(database)?.append(list);
      tables.set(path, list);
      schema.set(path, []);
    }
    tables
      .get(path)
      ?.append(make("div", "", nameButton(column, asName(column)), make("small", "", type)));
    schema.get(path)?.push(column);
  }
  byId("tables").replaceChildren(...databases.values());
  editor.learn(Object.fromEntries(schema));
}
