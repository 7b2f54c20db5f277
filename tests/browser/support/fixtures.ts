import { type BrowserContext, type TestInfo, test as base, expect } from "@playwright/test";

import { Ide } from "./ide.ts";
import { type Sandbox, Server } from "./server.ts";

export interface Options {
  sandbox: Sandbox;
  runnerApart: boolean;
}

/** An exception or a panic in any tab fails the test. */
export function watchForErrors(context: BrowserContext): string[] {
  const errors: string[] = [];
  context.on("weberror", (error) => errors.push(error.error().stack ?? error.error().message));
  context.on("console", (message) => {
    if (/panicked|Content.Security.Policy/.test(message.text())) errors.push(message.text());
  });
  return errors;
}

/** The report prints these, for whoever has a run's output but not its screenshots. */
async function describePage(ide: Ide, info: TestInfo): Promise<void> {
  const parts = {
    states: ide.page.getByRole("status"),
    alerts: ide.page.getByRole("alert"),
    dialogs: ide.page.getByRole("dialog"),
    console: ide.consoleLines(),
  };
  for (const [name, part] of Object.entries(parts)) {
    const text = (await part.allInnerTexts().catch(() => [])).join(" | ").replace(/\s+/g, " ");
    if (text) await info.attach(name, { body: text.slice(-300) });
  }
}

export const test = base.extend<{ ide: Ide; colleague: Ide }, Options & { server: Server }>({
  sandbox: ["bubblewrap", { option: true, scope: "worker" }],
  runnerApart: [false, { option: true, scope: "worker" }],

  server: [
    async ({ sandbox, runnerApart }, use) => {
      const server = await Server.create(sandbox, runnerApart);
      try {
        await server.start();
        await use(server);
      } finally {
        await server.remove();
      }
    },
    // The first start under Docker may have to make the toolchain's image.
    { scope: "worker", timeout: 900_000 },
  ],

  baseURL: async ({ server }, use) => {
    await use(server.url);
  },

  ide: async ({ context, page }, use, info) => {
    const errors = watchForErrors(context);
    const ide = new Ide(page);
    await use(ide);
    if (info.status !== info.expectedStatus) await describePage(ide, info);
    // A board that ran on until it counted as idle would slow every later test.
    const stop = ide.button("Stop").and(page.locator(":enabled"));
    if (await stop.isVisible()) {
      await stop.dispatchEvent("click");
      await expect(stop).toBeHidden();
    }
    expect(errors).toEqual([]);
  },

  // Someone else, in a browser of their own.
  colleague: async ({ browser }, use) => {
    const context = await browser.newContext();
    const errors = watchForErrors(context);
    await use(new Ide(await context.newPage()));
    await context.close();
    expect(errors).toEqual([]);
  },
});

export { expect };
