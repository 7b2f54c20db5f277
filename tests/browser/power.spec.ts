// A persistent task, through outages and deploys.
import { expectAccessible } from "./support/access.ts";
import { expect, test } from "./support/fixtures.ts";

test("a count goes on through a power cut, a deploy and a harvester, until a transaction is too long", async ({
  ide,
  page,
}) => {
  const state = ide.board.getByRole("status");
  const power = ide.board.getByRole("switch", { name: "Power" });
  const version = page.getByRole("region", { name: "Loaded" }).getByRole("status");
  const timeline = page.getByRole("region", { name: "Timeline" });
  const dialog = page.getByRole("dialog");

  // By board time. The console draws only its newest lines, so they are gathered as they pass.
  const logged = new Map<string, number>();
  /** The latest count, if it was logged after `word`. */
  const latest = async (word: string): Promise<number> => {
    const text = await page.getByRole("log").innerText();
    const found = [...text.matchAll(/([\d.]+)\s+counter\s+(count|total) (\d+)/g)];
    for (const [, time = "", , count] of found) logged.set(time, Number(count));
    return found.at(-1)?.[2] === word ? Number(found.at(-1)?.[3]) : 0;
  };
  const expectCounting = async (word = "total"): Promise<void> => {
    await latest(word);
    const before = Math.max(0, ...logged.values());
    await expect.poll(() => latest(word)).toBeGreaterThan(before + 2);
    const counts = [...logged.values()];
    expect(counts.filter((count, index) => !(count > (counts[index - 1] ?? 0)))).toEqual([]);
  };

  await ide.pick("Persistent counter");
  await ide.run();
  await expectCounting("count");

  await test.step("the switch cuts the power, and the count goes on when it is back", async () => {
    await power.click();
    await expect(state).toHaveText("Off");
    await expect(ide.board).toContainText("No power");
    await expectAccessible(page, "power-off");
    await expect(ide.consoleLines().last()).toContainText("Switched off");
    await power.press("Space");
    await expect(power).toBeChecked();
    await expect(ide.consoleLines("Powered on")).toHaveCount(2);
    await expectCounting("count");
  });

  await test.step("a new version of the task takes the count over", async () => {
    await ide.replace("count {}", "total {}");
    await ide.button("Deploy").click();
    await expectCounting();
    await expect(version).toHaveText(/^Version ([2-9]|\d\d+)$/);
  });

  await test.step("a harvester's outages and replays are on the timeline, and not in the console", async () => {
    await ide.button("Clear the console").click();
    await ide.button("Harvester…").click();
    await dialog.getByLabel("Supply").selectOption("A capacitor");
    await dialog.getByLabel("Capacitor, in µF").fill("0.1");
    await expect(dialog.getByRole("status")).toContainText("Choose a larger capacitor");
    await dialog.getByLabel("Capacitor, in µF").fill("100");
    await dialog.getByLabel("Harvested power, in mW").fill("4");
    await expect(dialog.getByRole("status")).toContainText("on for 36 ms, off for 72 ms");
    await expectAccessible(page, "harvester");
    await ide.answer("Apply");
    await expect(ide.board).toContainText("On for 36 ms, off for 72 ms");
    await expectCounting();
    await expect(await ide.panel("Power")).toContainText(/[1-9]\d+ outages/);
    await expect(ide.consoleLines(/Powered on|power was off|Back where/)).toHaveCount(0);

    const [canvas, readout] = [timeline.getByRole("img"), timeline.locator("[aria-live]")];
    await canvas.press("ArrowDown");
    await expect(readout).toContainText(/\d+ outages/);
    const names = await timeline.getByRole("listitem").allInnerTexts();
    for (let row = 0; row < names.indexOf("progress"); row++) await canvas.press("ArrowDown");
    await expect(readout).toContainText(/counter: \d+ commits.* \d+ replays/);
  });

  await test.step("a transaction that outlasts a charge is named once, until it commits", async () => {
    // Unlike the transaction's own sleep, this one starts again at each boot.
    await ide.replace("tx.sleep", "COUNT.update(tx, |count| count + 1); tussock::time::sleep");
    await ide.button("Clear the console").click();
    const source = (await ide.text("tasks/counter.rs"))?.split("\n") ?? [];
    const line = source.findIndex((text) => text.includes("task.transaction(")) + 1;
    await ide.button("Deploy").click();
    const banner = page.getByRole("alert").filter({ hasText: "No progress in counter" });
    await expect(banner).toContainText("Split it into shorter transactions");
    await expect.poll(() => ide.textUnder(".stalled-line")).toContain("task.transaction(");
    await ide.openFile("Tussock.toml");
    await banner.getByRole("button", { name: `tasks/counter.rs:${line}` }).click();
    await expect.poll(() => ide.textUnder(".revealed-line")).toContain("task.transaction(");
    const totals = page.getByRole("tabpanel", { name: "Power" });
    await expect(totals.getByRole("cell").nth(1)).toHaveText(/^[1-9].* · [1-9].*B$/);
    await totals.getByText("Show on the timeline").click();
    await expectAccessible(page, "stalled");
    await expect(ide.consoleLines("No progress")).toHaveCount(1);

    await ide.command("Choose a harvester");
    await dialog.getByLabel("Supply").selectOption("Steady");
    await ide.answer("Apply");
    await expectCounting();
    await expect(banner.or(ide.editor.locator(".stalled-line"))).toHaveCount(0);
  });

  await test.step("only erasing the memory makes it start again", async () => {
    await ide.button("Erase the persistent memory…").click();
    await ide.answer("Erase");
    // Since the last edit, each commit counts two.
    await expect(page.getByRole("log")).toContainText(/Formatted.*total 2\D/);
  });
});
