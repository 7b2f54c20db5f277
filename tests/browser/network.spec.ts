// A school's network: a proxy that strips WebSockets and may hold responses back, and the page that finds that out.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";

import type { Locator, Page } from "@playwright/test";

import { expectAccessible } from "./support/access.ts";
import { test as base, expect } from "./support/fixtures.ts";
import { SchoolProxy } from "./support/proxy.ts";
import { DAPLINK, FLASHING, ST_LINK, Usb } from "./support/usb.ts";

const test = base.extend<{ filter: SchoolProxy }>({
  filter: async ({ server }, use) => {
    const proxy = await SchoolProxy.start(server.url);
    await use(proxy);
    await proxy.stop();
  },
  baseURL: async ({ filter: proxy }, use) => {
    await use(proxy.url);
  },
});

const AGENT = join(import.meta.dirname, "../../target/debug/tussock-virtual-agent");
const BOARD = ["nucleo-f411re", "st-link3", { ...ST_LINK, productId: 0x374f }] as const;

const check = (page: Page, name: string): Locator =>
  page.getByRole("listitem", { name, exact: true });

test("through a proxy that strips WebSockets, buffers and loses answers, logs and traces arrive and boards are flashed", async ({
  filter: proxy,
  ide,
  page,
  context,
}) => {
  let answers = 0;
  proxy.buffers = true;
  proxy.loses = ({ url }) => url?.includes("/agents/tunnel?id=") === true && ++answers % 7 === 0;
  const usb = await Usb.install(context);
  const expectUnbroken = async (word: string): Promise<void> => {
    await expect(ide.consoleLines(new RegExp(`${word} 4\\D`))).toBeVisible(FLASHING);
    const lines = await ide.consoleLines(`${word} `).locator(".line-text").allTextContents();
    const counts = lines.map((line) => Number(line.split(" ").at(-1)));
    expect(counts).toEqual(counts.map((_, index) => (counts[0] ?? 0) + index));
  };
  try {
    await test.step("a virtual board", async () => {
      await ide.pick("Blink");
      await ide.run();
      await ide.panel("Console");
      await expectUnbroken("blink");
      await ide.button("Stop").click();
    });

    await test.step("a board in the tab", async () => {
      await usb.start(...BOARD);
      await ide.replace("blink {}", "tab {}");
      await ide.button("Boards").click();
      await ide.button("Connect").click();
      await ide.button("Flash").click();
      await expectUnbroken("tab");
      await expect(await ide.panel("Build")).toContainText("Building for nucleo-f411re");
      expect(proxy.stripped).toBeGreaterThan(0);
      await page.reload();
      await ide.ready();
    });

    await test.step("a board of the native agent", async () => {
      await usb.start(BOARD[0], "cmsis-dap", DAPLINK);
      await ide.replace("tab {}", "agent {}");
      await ide.button("Boards").click();
      const boards = page.getByRole("dialog", { name: "Boards" });
      await expect(boards).toContainText("not connected");
      await ide.button("Pair an agent").click();
      const command = (await boards.locator("code").innerText()).split(" ").slice(1);
      const env = {
        TUSSOCK_LOG: "error",
        TUSSOCK_VIRTUAL_PROBES: usb.folder,
        TUSSOCK_AGENT_CONFIG: test.info().outputPath("agent.json"),
      };
      await promisify(execFile)(AGENT, [...command, "--name", "bench"], { env });
      const { stdout } = await promisify(execFile)(AGENT, ["doctor"], { env });
      expect(stdout).toContain("No WebSocket gets through");

      const agent = spawn(AGENT, ["run"], { env, stdio: ["ignore", "ignore", "inherit"] });
      const exit = once(agent, "exit");
      try {
        const row = boards.getByRole("listitem").filter({ hasText: "in bench" });
        await row.waitFor();
        await expectAccessible(page, "boards");
        await row.getByRole("button", { name: "Use" }).click();
        await ide.button("Flash").click();
        await expectUnbroken("agent");
      } finally {
        agent.kill("SIGTERM");
      }
      expect(await exit).toEqual([0, null]);
      await expect(ide.board.getByRole("status")).toHaveText("Not connected");
    });
  } finally {
    await usb.stop();
  }
  expect(answers).toBeGreaterThan(14);
});

test("the check of a laptop tells a good network from a bad one, tries a board, and writes a note for IT", async ({
  server,
  filter: proxy,
  ide,
  page,
  context,
}) => {
  const summary = page.getByRole("status");
  await page.goto(`${server.url}/check`);
  await expect(summary).toContainText("ready for virtual boards");
  await expect(page.getByText("Pass", { exact: true })).toHaveCount(8);

  proxy.buffers = true;
  const usb = await Usb.install(context);
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.goto("/check");
  await expect(check(page, "Streaming")).toContainText("A proxy holds streams back");
  await expect(check(page, "WebSockets")).toContainText("They do not get through");
  await usb.start(...BOARD);
  try {
    await ide.button("Try a board").click();
    await expect(check(page, "A real board")).toContainText("STM32F411");
    await expect(summary).toContainText("with virtual and real boards");
    usb.description = { ...ST_LINK, choosing: "SecurityError" };
    await ide.button("Try a board").click();
    await expect(summary).toContainText("boards on its USB ports do not");
  } finally {
    await usb.stop();
  }

  proxy.loses = ({ url }) => url?.endsWith("/connection-check") === true;
  await page.evaluate(() => {
    Object.defineProperty(document, "cookie", { value: "" });
    Object.defineProperty(window, "localStorage", { value: null });
  });
  await ide.button("Check again").click();
  await expect(summary).toContainText("not ready");
  await ide.button("Copy").click();
  await expect(page.getByText("Copied")).toBeVisible();
  const note = await page.evaluate(() => navigator.clipboard.readText());
  const failures = ["A real board", "Cookies", "Storage", "Streaming"].map((it) => `Fail: ${it}.`);
  expect(note.match(/^Fail: [^.]+\./gm)).toEqual(failures);
  expect(note).toContain(`add ${proxy.url} to:\n- WebUsbAskForUrls`);
  await expectAccessible(page, "check");

  await page.addInitScript(() => Reflect.deleteProperty(window, "WebAssembly"));
  await page.reload();
  await expect(page.locator("body")).toContainText("needs WebAssembly");
});
