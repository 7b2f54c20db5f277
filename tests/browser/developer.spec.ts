// A firmware developer's first visit, from the first click to the export.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";

import { expectAccessible } from "./support/access.ts";
import { test as base, expect } from "./support/fixtures.ts";
import { Ide } from "./support/ide.ts";
import { download } from "./support/keeping.ts";
import { DAPLINK, FLASHING, Usb } from "./support/usb.ts";

const test = base.extend<{ usb: Usb }>({
  usb: async ({ context }, use) => {
    const usb = await Usb.install(context);
    await use(usb);
    await usb.stop();
  },
});

const TOGGLE = "LEDS[0].toggle();";

async function run(program: string, words: string[], env = process.env): Promise<string> {
  const path = join(import.meta.dirname, "../../target/debug", program);
  return (await promisify(execFile)(path, words, { env })).stdout;
}

test("a developer goes from an example to a real board, and takes the work away", async ({
  usb,
  ide,
  page,
  context,
}, { outputDir }) => {
  test.slow();
  const state = ide.board.getByRole("status");
  const loaded = page.getByRole("region", { name: "Loaded" });
  const task = (name: string) => loaded.getByRole("row", { name });
  const problems = page.getByRole("tabpanel", { name: "Problems" });
  const boards = page.getByRole("dialog", { name: "Boards" });
  const uptime = async (name: string) => {
    const [, minutes, seconds] = /up (\d+):(\d+)/.exec(await task(name).innerText()) ?? [];
    return Number(minutes) * 60 + Number(seconds);
  };
  const builtId = async () => {
    const response = await page.request.get(`/api/v1${new URL(page.url()).pathname}`);
    return /"build_id":"(\w{8})/.exec(await response.text())?.[1] ?? "none";
  };
  let project = "";
  await mkdir(outputDir, { recursive: true });

  await test.step("1. with no board and no account, an example blinks and logs", async () => {
    await ide.pick("Live update");
    project = page.url();
    await ide.run();
    await expect(ide.board.getByRole("img", { name: "led0 is on" })).toBeVisible();
    await expect(ide.board.getByRole("img", { name: "led0 is off" })).toBeVisible();
    await expect(ide.consoleLines(/version 1 shows 3\D/)).toBeVisible();
  });

  const mistake = "let mut seen = 1; let lent = &seen; seen = count; assert!(*lent < seen);";
  await test.step("2. a borrow error is underlined, with rustc's whole explanation", async () => {
    await ide.replace(TOGGLE, mistake);
    await ide.button("Run").click();
    await expect(problems).toContainText(
      "error[E0506]: cannot assign to `seen` because it is borrowed",
    );
    await expect(problems).toContainText(/borrow later used here[^]*`seen` is borrowed here/);
    await expect.poll(() => ide.textUnder(".squiggly-error")).toBe("seen = count");
  });

  await test.step("3. heapless builds, a missing crate names those there are, and each task has its size", async () => {
    const used = 'info!("kept {}", heapless::Vec::<u32, 4>::from_array([count]).len());';
    await ide.replace(mistake, `${used} ${TOGGLE}`);
    await ide.openFile("Cargo.toml");
    await ide.replace('tussock = "0.1"', 'tussock = "0.1"\nheapless = "0.9"\ntokio = "1"');
    await ide.button("Run").click();
    await expect(problems).toContainText(/`tokio` is not available[^]*heapless/);
    await ide.replace('tokio = "1"', "# no tokio");
    await ide.button("Run").click();
    await expect(ide.consoleLines("kept 1").first()).toBeVisible();
    for (const name of ["counter", "display"]) {
      await expect(task(name)).toContainText(/[1-9][\d.]* (Ki)?B flash\s*[1-9][\d.]* (Ki)?B RAM/);
    }
  });

  await test.step("4. a panic has its line, backtrace and restart time, and the other task carries on", async () => {
    await ide.openFile("tasks/display.rs");
    await ide.replace(TOGGLE, "assert!(count != 3);");
    await ide.button("Run").click();
    const source = (await ide.stored()).files["tasks/display.rs"]?.split("\n") ?? [];
    const place = `tasks/display.rs:${source.findIndex((line) => line.includes("kept")) + 1}`;
    const fault = (await ide.panel("Faults")).getByRole("article");
    await expect(fault.getByRole("heading")).toHaveText("Panic in display");
    await expect(fault.locator("header").getByRole("button")).toHaveText(place);
    await expect(fault.getByRole("list", { name: "Backtrace" })).toContainText(place);
    await expect(fault).toContainText(/Restarted in [\d.]+ [µm]s/);
    await expect(page.getByRole("log")).toHaveText(/count != 3.*shows 4\D.*shows 5\D/);
    const tasks = page.getByRole("region", { name: "Tasks" });
    await expect(tasks.getByRole("row", { name: "counter" }).getByRole("cell").last()).toHaveText(
      "0",
    );
    await ide.replace("assert!(count != 3);", TOGGLE);
    await ide.button("Stop").click();
    await ide.expectSaved();
  });

  await test.step("5. a handler that reads out of bounds is refused on its line, before any deploy", async () => {
    await ide.pick("Quadrature decoder");
    await ide.run();
    await expect(loaded.getByRole("status")).toHaveText("Version 1");
    await ide.replace("before = now;", "before = event[1].pins;");
    await ide.button("Deploy").click();
    await expect(problems).toContainText(
      "this reads 4 bytes at offset 40 of the event, beyond its 24 bytes",
    );
    await expect(problems).toContainText("handlers/encoder.c:19:5");
    await expect.poll(() => ide.textUnder(".squiggly-error")).toBe("before = event[1].pins;");
    await expect(loaded.getByRole("status")).toHaveText("Version 1");
    await ide.button("Stop").click();
    await expect(state).toHaveText("Stopped");
  });

  await test.step("6. a closed tab, a second tab and signing up lose nothing", async () => {
    const closing = new Ide(await context.newPage());
    await closing.visit(project);
    // However slowly this runs, only the browser has the word.
    await closing.page.route("**/saves", (route) => route.abort());
    await closing.typeAtTop("");
    await closing.page.keyboard.insertText("//! mid-wo\n");
    await closing.page.close();
    await ide.visit(project);
    await expect(ide.editor).toContainText("mid-wo");
    await ide.expectSaved();

    const second = new Ide(await context.newPage());
    await second.visit(project);
    await second.replace("mid-wo", "mid-word");
    await second.button("Sign up").click();
    const name = `ada-${randomUUID().slice(0, 8)}`;
    await second.answer("Sign up", { "Name or e-mail address": name, Password: randomUUID() });
    await expect(second.page.getByRole("link", { name })).toBeVisible();
    await second.expectSaved();
    await second.page.close();
    await page.goto("/");
    await expect(page.getByRole("link", { name })).toBeVisible();
    await page.getByRole("link", { name: "Live update" }).click();
    await expect(ide.editor).toContainText(/mid-word.*kept/);
  });

  await test.step("7. after one cancelled chooser, the chip, the probe and its firmware are shown", async () => {
    await usb.start("microbit-v2", "small-cmsis-dap", { ...DAPLINK, choosing: "NotFoundError" });
    await usb.order("load 001000200900000000bffde7");
    await ide.button("Boards").click();
    await ide.button("Connect").click();
    await expect(boards.getByRole("alert")).toContainText("try another cable");
    usb.description = DAPLINK;
    await ide.button("Connect").click();
    await expect(boards).toBeHidden();
    await ide.button("Boards").click();
    await expect(boards).toContainText(/micro:bit v2.*Virtual probe.*It has other firmware/i);
    await ide.button("Close").click();
  });

  await test.step("8. flashing warns, shows its progress, and ends with the board's own build ID", async () => {
    await ide.button("Flash").click();
    await expect(page.getByRole("dialog")).toContainText("firmware that is not Tussock's");
    await expectAccessible(page, "erase");
    await ide.answer("Erase and flash");
    await expect(ide.board).toContainText("Writing…");
    await expect(ide.consoleLines(/version 1 shows 3\D/)).toBeVisible(FLASHING);
    await expect(ide.consoleLines(`build ${await builtId()}`)).toBeVisible();
    await expect(ide.board).toContainText("Asleep");
  });

  await test.step("9. one task is deployed, and the other's uptime goes on", async () => {
    await expect.poll(() => uptime("counter")).toBeGreaterThan(1);
    await ide.replace("version 1", "version 2");
    await ide.button("Deploy").click();
    await expect(ide.consoleLines("version 2 shows").nth(2)).toBeVisible(FLASHING);
    await expect(loaded.getByRole("status")).toHaveText(/^Version \d+$/);
    expect(await uptime("counter")).toBeGreaterThan((await uptime("display")) + 1);
    const lines = await ide.consoleLines(/shows/).locator(".line-text").allTextContents();
    const counts = lines.map((line) => Number(line.split(" ").at(-1)));
    expect(counts).toEqual(counts.map((_, index) => (counts[0] ?? 0) + index));
  });

  await test.step("10. a flash that the cable cuts says so, and one click repairs it", async () => {
    await ide.replace("version 2", "version 3");
    await usb.order("slow 20000");
    await ide.button("Flash").click();
    await expect(ide.board).toContainText("Writing…", FLASHING);
    await usb.order("cut 3");
    await expect(ide.board).toContainText("Flashing was interrupted");
    await expect(state).toHaveText("Failed");
    await usb.order("slow 0");
    await usb.order("plug");
    await ide.button("Boards").click();
    await expect(boards).toContainText("in a browser tab. It is blank.");
    await ide.button("Close").click();
    await ide.button("Flash").click();
    await expect(ide.consoleLines(/version 3 shows 3\D/)).toBeVisible(FLASHING);
  });

  await test.step("11. latency has its percentiles, samples, last reset and losses", async () => {
    const latency = await ide.panel("Latency");
    const time = "[1-9][\\d.]* [nµm]s";
    await expect(latency.getByRole("figure").filter({ hasText: "Wake to run" }).first()).toHaveText(
      new RegExp(`p50${time}p99${time}max${time}samples[1-9]`),
    );
    await expect(latency).toContainText(/Since the reset at [\d.]+ s\. .*events? w(as|ere) lost/);
  });

  await test.step("12. a browser without WebUSB says why, and an agent pairs by a short code", async () => {
    await page.evaluate(() => {
      Object.defineProperty(navigator, "usb", { value: undefined });
      Object.defineProperty(navigator, "userAgent", { value: "Gecko/20100101 Firefox/140.0" });
    });
    await ide.button("Boards").click();
    await expect(boards).toContainText("This browser has no WebUSB");
    await ide.button("Pair an agent").click();
    const command = boards.locator("code");
    await expect(command).toHaveText(/^tussock-agent pair http\S+ \w{4}-\w{4}$/);
    const [, ...words] = (await command.innerText()).split(" ");
    const env = { TUSSOCK_AGENT_CONFIG: join(outputDir, "agent.json") };
    await run("tussock-virtual-agent", [...words, "--name", "Bench"], env);
    await expect(boards.getByRole("region", { name: "Agents" })).toContainText("Bench");
    await ide.button("Close").click();
  });

  await test.step("13. the exported project builds with Cargo, and the trace is in Perfetto's format", async () => {
    const trace = await readFile(await download(ide, "Export the trace for Perfetto"), "utf8");
    const { traceEvents } = JSON.parse(trace) as { traceEvents: { ph: string; name: string }[] };
    expect(traceEvents).toContainEqual(expect.objectContaining({ ph: "X", name: "display" }));
    expect(traceEvents.map(({ name }) => name)).toContain("log: version 3 shows 3");

    const [zip, folder] = [await download(ide, "Export as a zip file"), join(outputDir, "export")];
    const flashed = await builtId();
    await ide.button("Stop").click();
    await run("tussock", ["new", folder, "--from", zip]);
    expect(await run("tussock", ["build", folder, "--json"])).toContain(`"build_id":"${flashed}`);
    await run("tussock", ["cargo", folder, "--", "--config", "term.quiet=true"]);
    const elf = join(folder, "target/cargo/thumbv7em-none-eabihf/release/task_display");
    expect((await readFile(elf)).includes("version 3 shows")).toBe(true);
  });
});
