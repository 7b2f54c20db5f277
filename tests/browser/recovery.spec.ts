// The whole loop, under each sandbox.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";

import { expect, test } from "./support/fixtures.ts";

/** The programs of the sandbox containers that have run to their end since `since`. */
function finishedContainers(since: number): string {
  const span = ["--since", String(since / 1000), "--until", String(Date.now() / 1000)];
  const filters = ["--filter", "event=die", "--filter", "label=tussock.sandbox"];
  const format = ["--format", '{{index .Actor.Attributes "tussock.sandbox"}}'];
  return execFileSync("docker", ["events", ...span, ...filters, ...format], { encoding: "utf8" });
}

test("an edited task runs, overflows its stack and restarts while its neighbours carry on", async ({
  ide,
  page,
  sandbox,
}) => {
  const words = `typed ${randomUUID().slice(0, 8)}`;
  await ide.pick("Recovery");

  await test.step("edit the task and press Run", async () => {
    const first = 'info!("parser started");';
    await ide.replace(first, `${first}\ninfo!("${words}");`);
    const pressed = Date.now();
    await ide.run();
    await expect(ide.consoleLines(words).first()).toContainText("parser");

    const place = sandbox === "docker" ? "in a Docker container" : "in bubblewrap";
    await expect(await ide.panel("Build")).toContainText(`Building for virtual-m4 ${place}`);
    if (sandbox === "docker") {
      await expect.poll(() => finishedContainers(pressed)).toContain("tussock-build-worker");
    }
    await expect(page.getByRole("region", { name: "Memory" })).toContainText(/[\d.]+ KiB of 1 MiB/);
    await ide.panel("Console");
  });

  await test.step("the overflow links to the recursive function", async () => {
    const source = (await ide.stored()).files["tasks/parser.rs"]?.split("\n") ?? [];
    const lineOf = (text: string) => source.findIndex((line) => line.includes(text)) + 1;
    const fault = (await ide.panel("Faults")).getByRole("article");
    await expect(fault.getByRole("heading")).toHaveText("Stack overflow in parser");
    await expect(fault).toContainText(/Restarted in [\d.]+ [µm]s/);

    // The check is at the function's entry, and its caller is the recursion.
    const link = fault.locator("header").getByRole("button");
    await expect(link).toHaveText(`tasks/parser.rs:${lineOf("fn descend")}`);
    await ide.openFile("tasks/counter.rs");
    await link.click();
    await expect.poll(() => ide.textUnder(".revealed-line")).toContain("fn descend(depth");
    const caller = `tasks/parser.rs:${lineOf("descend(depth - 1)")}`;
    await fault.getByRole("list").getByRole("button", { name: caller }).first().click();
    await expect.poll(() => ide.textUnder(".revealed-line")).toContain("descend(depth - 1)");
  });

  await test.step("it unwinds and restarts, and the counter misses nothing", async () => {
    const story = new RegExp(`${words}.*session closed by its drop.*Restart 1.*${words}.*count`);
    await expect(page.getByRole("log")).toHaveText(story);
    const lines = await ide
      .consoleLines(/counter/)
      .locator(".line-text")
      .allTextContents();
    // The console draws only its newest lines, so a slow run does not see the first.
    const first = Number(lines[0]?.replace("count ", ""));
    expect(lines.length).toBeGreaterThan(1);
    expect(lines).toEqual(lines.map((_, index) => `count ${first + index}`));
    await expect(ide.board.getByRole("img", { name: "led0 is on" })).toBeVisible();
    await expect(ide.board.getByRole("img", { name: "led0 is off" })).toBeVisible();
    const tasks = page.getByRole("region", { name: "Tasks" });
    const faults = (name: string) => tasks.getByRole("row", { name }).getByRole("cell").last();
    await expect(faults("parser")).toHaveText(/^[1-9]\d*$/);
    await expect(faults("heartbeat")).toHaveText("0");
    await expect(page.getByRole("region", { name: "Timeline" })).toContainText("heartbeat");
  });

  await test.step("latency has samples, labelled as emulated", async () => {
    const plots = (await ide.panel("Latency")).getByRole("figure");
    const time = "[1-9][\\d.]* [nµm]s";
    const figures = new RegExp(`p50${time}p99${time}max${time}samples[1-9]`);
    await expect(plots.filter({ hasText: "Fault to restart" })).toHaveText(figures);
    await expect(plots.filter({ hasText: "Wake to run" }).first()).toHaveText(figures);
    await expect(page.getByText("Emulated time, not hardware latency")).toBeVisible();
  });

  await ide.button("Stop").click();
  await expect(ide.board.getByRole("status")).toHaveText("Stopped");
});
