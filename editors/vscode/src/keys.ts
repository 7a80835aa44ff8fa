/** API keys. They go from SecretStorage into the server's environment, and nowhere else. */

import * as vscode from "vscode";

interface Provider {
  label: string;
  /** Also the secret's name. */
  variable: string;
  effect: string;
}

const PROVIDERS: readonly Provider[] = [
  {
    label: "Anthropic",
    variable: "ANTHROPIC_API_KEY",
    effect: "Runs will then use paid models by default.",
  },
  {
    label: "OpenAI",
    variable: "OPENAI_API_KEY",
    effect: "It is used for the openai: models that you name in the settings.",
  },
];

export async function keyEnvironment(
  secrets: vscode.SecretStorage,
): Promise<Record<string, string>> {
  const environment: Record<string, string> = {};
  for (const { variable } of PROVIDERS) {
    const key = await secrets.get(variable);
    if (key) {
      environment[variable] = key;
    }
  }
  return environment;
}

export async function setKey(secrets: vscode.SecretStorage): Promise<void> {
  const provider = await pick(PROVIDERS);
  if (!provider) {
    return;
  }
  const key = await vscode.window.showInputBox({
    title: `${provider.label} API key`,
    prompt: `It is kept in VS Code's secret storage. ${provider.effect}`,
    password: true,
    ignoreFocusOut: true,
    validateInput: (text) =>
      /^[!-~]+$/.test(text.trim()) ? undefined : "Paste the key alone, with no spaces.",
  });
  if (key) {
    await secrets.store(provider.variable, key.trim());
    void vscode.window.showInformationMessage(`The ${provider.label} key is stored.`);
  }
}

export async function clearKey(secrets: vscode.SecretStorage): Promise<void> {
  const stored = await keyEnvironment(secrets);
  const providers = PROVIDERS.filter(({ variable }) => variable in stored);
  if (providers.length === 0) {
    void vscode.window.showInformationMessage("No API key is stored.");
    return;
  }
  const provider = await pick(providers);
  if (provider) {
    await secrets.delete(provider.variable);
    const rest = process.env[provider.variable] ? " One from the environment is still used." : "";
    void vscode.window.showInformationMessage(`The key is cleared.${rest}`);
  }
}

async function pick(providers: readonly Provider[]): Promise<Provider | undefined> {
  return providers.length === 1
    ? providers[0]
    : vscode.window.showQuickPick(providers, { title: "Whose key?" });
}
