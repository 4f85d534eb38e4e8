import * as vscode from "vscode";

export interface Status {
  uri: string;
  verdict: "marked" | "none" | "too-short" | "not-checked";
  spans: number;
  acknowledged: number;
  detail: string;
}

const LABELS = {
  marked: "$(warning) GTCW: marked",
  none: "GTCW: no mark found",
  "too-short": "GTCW: too short to tell",
  "not-checked": "$(circle-slash) GTCW: not checked",
};

/** The verdict on the active editor. A buffer that the server has not reported on is not checked. */
export class StatusBar implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  private readonly statuses = new Map<string, Status>();
  private cause = "";
  private readonly listeners = [
    vscode.window.onDidChangeActiveTextEditor(() => this.show()),
    vscode.workspace.onDidCloseTextDocument((document) => this.statuses.delete(document.uri.toString())),
  ];

  constructor() {
    this.item.name = "GTCW";
    this.item.command = "gtcw.explainStatus";
  }

  get detail(): string {
    return this.current?.detail ?? `Not checked: ${this.cause}`;
  }

  set(status: Status): void {
    this.statuses.set(status.uri, status);
    this.show();
  }

  reset(cause: string): void {
    this.statuses.clear();
    this.cause = cause;
    this.show();
  }

  dispose(): void {
    vscode.Disposable.from(this.item, ...this.listeners).dispose();
  }

  private get current(): Status | undefined {
    return this.statuses.get(vscode.window.activeTextEditor?.document.uri.toString() ?? "");
  }

  private show(): void {
    const { verdict = "not-checked", spans = 0, acknowledged = 0 } = this.current ?? {};
    const isOpen = spans > acknowledged;
    this.item.text = spans && !isOpen ? "GTCW: marked, acknowledged" : LABELS[verdict];
    this.item.tooltip = this.detail;
    this.item.backgroundColor = isOpen ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    if (vscode.window.activeTextEditor) {
      this.item.show();
    } else {
      this.item.hide();
    }
  }
}
