import { MySQL, SQLDialect, sql } from "@codemirror/lang-sql";
import {
  HighlightStyle,
  syntaxHighlighting,
  syntaxTree,
  ensureSyntaxTree,
} from "@codemirror/language";
import { Compartment, Prec } from "@codemirror/state";
import { keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { EditorView, basicSetup } from "codemirror";

const DRAFT_KEY = "draft";
const dialect = SQLDialect.define({
  keywords: MySQL.spec.keywords,
  backslashEscapes: true,
  identifierQuotes: '`"',
});
const colours = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--accent)" },
  { tag: [tags.string, tags.number], color: "var(--literal)" },
  { tag: tags.comment, color: "var(--faint)" },
]);

export class Editor {
  private readonly language = new Compartment();
  private readonly view: EditorView;

  constructor(parent: HTMLElement, run: () => void) {
    const runKey = { key: "Mod-Enter", run: (): boolean => (run(), true) };
    this.view = new EditorView({
      parent,
      doc:
        sessionStorage.getItem(DRAFT_KEY) ?? "SELECT database, name, total_rows FROM system.tables",
      extensions: [
        Prec.highest(keymap.of([runKey])),
        basicSetup,
        syntaxHighlighting(colours),
        this.language.of(sql({ dialect })),
        EditorView.contentAttributes.of({ "aria-label": "SQL" }),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged) sessionStorage.setItem(DRAFT_KEY, state.doc.toString());
        }),
      ],
    });
    this.view.focus();
  }

  /** Those of the selection, or else all. */
  statements(): string[] {
    const { state } = this.view;
    const { from, to } = state.selection.main.empty
      ? { from: 0, to: state.doc.length }
      : state.selection.main;
    const tree = ensureSyntaxTree(state, state.doc.length, 5000) ?? syntaxTree(state);
    const ends = tree.topNode
      .getChildren("Statement")
      .map((node) => node.to)
      .filter((end) => from < end && end < to);
    const starts = [from, ...ends];
    const pieces = [...ends, to].map((end, i) => state.sliceDoc(starts[i], end));
    return pieces
      .filter((piece) => /[^\s;]/.test(piece.replace(/--.*|\/\*[^]*?\*\//g, "")))
      .map((piece) => piece.trim());
  }

  /** At the cursor. */
  insert(text: string): void {
    this.view.dispatch(this.view.state.replaceSelection(text));
    this.view.focus();
  }

  /** The columns of each table, to complete. */
  learn(schema: Record<string, string[]>): void {
    this.view.dispatch({
      effects: this.language.reconfigure(sql({ dialect, schema, upperCaseKeywords: true })),
    });
  }
}
