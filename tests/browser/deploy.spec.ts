// Changing tasks on a board that keeps running.
import type { Locator, Page } from "@playwright/test";

import { expect, test } from "./support/fixtures.ts";
import type { Ide } from "./support/ide.ts";
import { tockApp } from "./support/tock.ts";

const loaded = (page: Page): Locator => page.getByRole("region", { name: "Loaded" });
const task = (page: Page, name: string): Locator => loaded(page).getByRole("row", { name });

async function uptime(page: Page, name: string): Promise<number> {
  const [, minutes, seconds] = /up (\d+):(\d+)/.exec(await task(page, name).innerText()) ?? [];
  return Number(minutes) * 60 + Number(seconds);
}

/** The version and the count in each line that the display has logged. */
async function shown(ide: Ide): Promise<number[][]> {
  const lines = await ide.consoleLines(/shows/).locator(".line-text").allTextContents();
  return lines.map((line) => line.match(/\d+/g)?.map(Number) ?? []);
}

test("one task is replaced while the other goes on, and a crashing version is rolled back", async ({
  ide,
  page,
}) => {
  const status = loaded(page).getByRole("status");
  await ide.pick("Live update");
  await ide.run();
  await expect(status).toHaveText("Version 1");
  await expect(ide.button("Roll back")).toBeDisabled();
  await expect.poll(() => uptime(page, "counter")).toBeGreaterThan(1);
  const counter = await task(page, "counter").locator("code").innerText();
  const display = await task(page, "display").locator("code").innerText();

  await test.step("the edit goes live, and only its own task starts afresh", async () => {
    await ide.replace("version 1", "version 2");
    await ide.button("Deploy").click();
    await expect(ide.consoleLines("version 2 shows").first()).toBeVisible();
    await expect(status).toHaveText(/^Version ([2-9]|\d\d+)$/);
    await expect(task(page, "display").locator("code")).not.toHaveText(display);
    expect(await uptime(page, "counter")).toBeGreaterThan((await uptime(page, "display")) + 1);
  });
  const good = await status.innerText();

  await test.step("a version that panics is taken back by the board", async () => {
    await ide.replace("LEDS[0].toggle();", "assert!(count == 0);");
    await page.keyboard.press("Control+Shift+Enter");
    await expect(status).toHaveText(`Rolled back to ${good.toLowerCase()}`);
    await expect(loaded(page).getByRole("alert")).toContainText("failed during its trial: display");
    await expect(await ide.panel("Faults")).toContainText(/Panic in display.*tasks\/display.rs:/);
    await expect(page.getByRole("log")).toHaveText(/back at the version before.*version 2 shows/);
  });

  await test.step("Roll back leads to the first version", async () => {
    await ide.button("Roll back").click();
    await expect(status).toHaveText("Version 1");
    await expect(task(page, "display").locator("code")).toHaveText(display);
    await expect.poll(async () => (await shown(ide)).at(-1)?.[0]).toBe(1);
  });

  await test.step("the counter never missed a count, and the board never reset", async () => {
    const counts = (await shown(ide)).map(([, count]) => count ?? 0);
    expect(counts.length).toBeGreaterThan(20);
    expect(counts).toEqual(counts.map((_, index) => (counts[0] ?? 0) + index));
    await expect(task(page, "counter").locator("code")).toHaveText(counter);
    // It counts four times a second.
    expect(await uptime(page, "counter")).toBeGreaterThanOrEqual((counts.at(-1) ?? 0) / 4 - 2);
  });

  await test.step("a task is stopped and started", async () => {
    await ide.button("Stop display").click();
    await expect(task(page, "display")).toContainText("stopped");
    await ide.button("Start display").click();
    await expect(task(page, "display")).toContainText("up 0:0");
  });

  await test.step("an uploaded Tock app joins the running tasks", async () => {
    const app = { name: "answer.tab", mimeType: "application/octet-stream", buffer: tockApp() };
    await ide.replace("assert!(count == 0);", "LEDS[0].toggle();");
    await page.locator("input[type=file]").setInputFiles(app);
    await expect(ide.editor).toContainText("A Tock app");
    await ide.button("Deploy").click();
    await expect(ide.consoleLines(/LowLevelDebug.* prints 0x2a/)).toBeVisible();
    await expect(task(page, "answer")).toContainText("up 0:0");
  });
});

test("a change to the firmware asks before it flashes", async ({ ide, page }) => {
  await ide.pick("Blink");
  await ide.button("Deploy").click();
  await expect(ide.board.getByRole("status")).toHaveText("Running");
  const run = async () => {
    const { board } = await ide.stored();
    const response = await page.request.get(`/api/v1/boards/${board}`);
    return ((await response.json()) as { run: { id: string } }).run.id;
  };
  const first = await run();
  await ide.typeAtTop("// moved down\n");
  await ide.button("Deploy").click();
  await expect(page.getByRole("dialog")).toContainText("restarts every task");
  expect(await run()).toBe(first);
  await ide.answer("Flash");
  await expect.poll(run).not.toBe(first);
});

test("an uploaded file that is no Tock app is refused by name, and a Cortex-M0 says that it does not isolate", async ({
  ide,
  page,
}) => {
  await ide.openWith({
    "Tussock.toml": 'board = "microbit-v1"\n[tasks.hello]\nstack = 256\n',
    "tasks/hello.c": '#include <tussock.h>\nint main(void) { tussock_info("from %s", "C"); }\n',
  });
  await ide.run();
  await expect(ide.consoleLines("from C")).toContainText("hello.c:2");
  await expect(loaded(page)).toContainText("No isolation");

  const upload = (name: string) =>
    page.locator("input[type=file]").setInputFiles({
      name,
      mimeType: "application/octet-stream",
      buffer: Buffer.from([0x1f, 0x8b, 0, 0xff]),
    });
  await upload("app.elf");
  await expect(page.getByRole("alert").first()).toContainText("app.elf is not a Tock app");
  await upload("My App.tab");
  await expect(ide.editor).toContainText("A Tock app");
  await ide.button("Deploy").click();
  // The build can only say this if the bytes have reached it as they were.
  await expect(await ide.panel("Problems")).toContainText("this bundle is compressed");
});
