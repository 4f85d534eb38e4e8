import * as vscode from "vscode";

type Place = [number, number, number, number];

export interface Colours {
  uri: string;
  version: number;
  green: Place[];
  red: Place[];
}

/** Lexemes' colours, shown until the next edit or change of editor. */
export class Painter implements vscode.Disposable {
  private readonly styles = {
    green: vscode.window.createTextEditorDecorationType({ backgroundColor: new vscode.ThemeColor("gtcw.green") }),
    red: vscode.window.createTextEditorDecorationType({
      backgroundColor: new vscode.ThemeColor("gtcw.red"),
      textDecoration: "underline dotted",
    }),
  };
  private painted: vscode.TextEditor[] = [];
  private readonly listeners = [
    vscode.window.onDidChangeActiveTextEditor(() => this.clear()),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (contentChanges.length && this.painted.some((editor) => editor.document === document)) {
        this.clear();
      }
    }),
  ];

  get isShowing(): boolean {
    return this.painted.length > 0;
  }

  paint(colours: Colours): void {
    this.clear();
    this.painted = vscode.window.visibleTextEditors.filter(
      ({ document }) => document.uri.toString() === colours.uri && document.version === colours.version,
    );
    this.decorate(colours);
  }

  clear(): void {
    this.decorate({ green: [], red: [] });
    this.painted = [];
  }

  dispose(): void {
    vscode.Disposable.from(...Object.values(this.styles), ...this.listeners).dispose();
  }

  private decorate(places: Pick<Colours, "green" | "red">): void {
    for (const editor of this.painted) {
      for (const colour of ["green", "red"] as const) {
        editor.setDecorations(this.styles[colour], places[colour].map((place) => new vscode.Range(...place)));
      }
    }
  }
}
