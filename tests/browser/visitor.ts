// A user at the address that is its argument, for the whole-system tests. It does what each line of
// its input says, and then prints "done". It never loads the page again.
import { createInterface } from "node:readline";

import { chromium, expect as base } from "@playwright/test";

import { launchOptions } from "./support/chromium.ts";
import { Ide } from "./support/ide.ts";

const FILE = "tasks/display.rs";
const expect = base.configure({ timeout: 170_000 });

const browser = await chromium.launch(launchOptions);
const context = await browser.newContext({
  baseURL: process.argv[2],
  // The test of a proxy checks its certificate by itself.
  ignoreHTTPSErrors: true,
  viewport: { width: 1366, height: 768 },
});
context.setDefaultTimeout(170_000);
const page = await context.newPage();
const ide = new Ide(page);
const typed: string[] = [];

async function hearMore(words: string): Promise<void> {
  const last = ide.consoleLines(words).last();
  await expect(last).not.toHaveText(await last.innerText(), { useInnerText: true });
}

const actions: Record<string, ((argument: string) => Promise<void>) | undefined> = {
  async "sign-in"(password) {
    await page.goto("/");
    expect(await page.evaluate(() => isSecureContext && "usb" in navigator)).toBe(true);
    await ide.button("Sign in").click();
    await ide.answer("Sign in", { "Name or e-mail address": "admin", Password: password });
    await page.getByRole("link", { name: "Administration" }).waitFor();
  },
  async open() {
    await ide.pick("Live update");
    await ide.openFile(FILE);
  },
  async run() {
    const asked = page.waitForResponse(/\/builds$/);
    await ide.button("Run").click();
    await asked;
    await expect(page.getByRole("button", { name: "Deploy", exact: true })).toBeEnabled();
    await expect(ide.board.getByRole("status")).toHaveText("Running");
    await ide.panel("Console");
    await hearMore("shows");
  },
  async deploy() {
    await ide.replace("version 1 shows", "version 2 shows");
    await ide.button("Deploy").click();
    await ide.panel("Console");
    await hearMore("version 2 shows");
  },
  async type(word) {
    typed.push(word);
    await ide.typeAtTop(`// ${word}.\n`);
  },
  async saved() {
    const missing = async () => {
      const stored = await ide.stored().catch(() => undefined);
      return typed.filter((word) => !JSON.stringify(stored ?? "").includes(`// ${word}.`));
    };
    await expect.poll(missing).toEqual([]);
    await expect(page.getByRole("banner").getByText("Saved", { exact: true })).toBeVisible();
  },
  hears: () => hearMore("shows"),
};

try {
  for await (const line of createInterface(process.stdin)) {
    const [name = "", argument = ""] = line.split(" ");
    const action = actions[name];
    if (action === undefined) throw new Error(`There is no action "${name}".`);
    await action(argument);
    console.log("done");
  }
} catch (error) {
  console.error(await page.locator("body").innerText());
  throw error;
} finally {
  await browser.close();
  process.stdin.destroy();
}
