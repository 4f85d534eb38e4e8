// Every setting has the scope "machine", which a workspace cannot set.
import { homedir } from "node:os";
import * as vscode from "vscode";
import type { Executable } from "vscode-languageclient/node";

const settings = () => vscode.workspace.getConfiguration("gtcw");
const remote = () => settings().get("remote", "").trim();
const fromHome = (path: string) => path.replace(/^~(?=[/\\])/, homedir);
// A token is kept by address, so that it is never sent to another server.
const tokenName = () => `token ${remote()}`;

export async function serverCommand(secrets: vscode.SecretStorage): Promise<Executable> {
  const keys = settings().get<string[]>("keyFiles", []).map((path) => `--key=${fromHome(path)}`);
  const token = remote() && (await secrets.get(tokenName()));
  return {
    command: fromHome(settings().get("path", "") || "gtcw"),
    args: ["lsp", ...(remote() ? [`--remote=${remote()}`] : keys)],
    // Run in the workspace, a relative path would name one of the workspace's files.
    options: { cwd: homedir(), env: { ...process.env, ...(token ? { GTCW_TOKEN: token } : {}) } },
  };
}

export async function chooseKey(): Promise<void> {
  const files = await vscode.window.showOpenDialog({ title: "GTCW key file", canSelectMany: true });
  if (files) {
    const paths = files.map((file) => file.fsPath);
    await settings().update("keyFiles", paths, vscode.ConfigurationTarget.Global);
  }
}

export async function setToken(secrets: vscode.SecretStorage): Promise<void> {
  if (!remote()) {
    void vscode.window.showWarningMessage("GTCW: set gtcw.remote first.");
    return;
  }
  const token = await vscode.window.showInputBox({ title: `Token for ${remote()}`, password: true });
  if (token !== undefined) {
    await (token ? secrets.store(tokenName(), token) : secrets.delete(tokenName()));
  }
}
