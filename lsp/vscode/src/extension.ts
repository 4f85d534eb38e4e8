import * as vscode from "vscode";
import { LanguageClient, State } from "vscode-languageclient/node";
import { type Colours, Painter } from "./colours";
import { chooseKey, serverCommand, setToken } from "./settings";
import { type Status, StatusBar } from "./status";

const SCHEMES = ["file", "untitled", "vscode-notebook-cell"];
const STOPPED = "the server is not running. Install GTCW, or name the gtcw program in the setting gtcw.path.";

let client: LanguageClient | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const statusBar = new StatusBar();
  const painter = new Painter();
  const log = vscode.window.createOutputChannel("GTCW", { log: true });
  const settingsFiles = vscode.workspace.createFileSystemWatcher("**/{gtcw,pyproject}.toml");

  async function start(): Promise<void> {
    await deactivate();
    painter.clear();
    statusBar.reset("the server is starting.");
    client = new LanguageClient("gtcw", "GTCW", await serverCommand(context.secrets), {
      documentSelector: SCHEMES.map((scheme) => ({ scheme })),
      initializationOptions: { status: true, colours: true, chooseKey: true },
      outputChannel: log,
      synchronize: { fileEvents: settingsFiles },
    });
    client.onNotification("gtcw/status", (status: Status) => statusBar.set(status));
    client.onNotification("gtcw/colours", (colours: Colours) => painter.paint(colours));
    client.onNotification("gtcw/chooseKey", chooseKey);
    client.onDidChangeState(({ newState }) => {
      statusBar.reset(newState === State.Running ? "there is no result for this buffer." : STOPPED);
    });
    await client.start();
  }

  // One start at a time, however quickly the settings change.
  let started = Promise.resolve();
  function restart(): void {
    started = started.then(start).catch(() => {
      statusBar.reset(STOPPED);
      void vscode.window.showWarningMessage(`GTCW: ${STOPPED}`);
    });
  }

  function explainStatus(): void {
    // A message makes a link of [text](address), and file names get in here.
    void vscode.window.showInformationMessage(`GTCW: ${statusBar.detail.replaceAll("](", "] (")}`);
  }

  async function toggleColours(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (painter.isShowing) {
      painter.clear();
    } else if (editor && client?.isRunning()) {
      const place = [editor.document.uri.toString(), editor.selection.active.line];
      await vscode.commands.executeCommand("gtcw.showColours", ...place);
    } else {
      explainStatus();
    }
  }

  context.subscriptions.push(
    statusBar,
    painter,
    log,
    settingsFiles,
    vscode.commands.registerCommand("gtcw.toggleColours", toggleColours),
    vscode.commands.registerCommand("gtcw.explainStatus", explainStatus),
    vscode.commands.registerCommand("gtcw.chooseKey", chooseKey),
    vscode.commands.registerCommand("gtcw.setToken", () => setToken(context.secrets)),
    vscode.commands.registerCommand("gtcw.restart", restart),
    context.secrets.onDidChange(restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("gtcw") && restart()),
  );
  restart();
}

export async function deactivate(): Promise<void> {
  const stopping = client;
  client = undefined;
  if (stopping?.isRunning()) {
    await stopping.dispose();
  }
}
