import type { Locator } from "@playwright/test";

import { expectAccessible } from "./support/access.ts";
import { expect, test } from "./support/fixtures.ts";
import { program } from "./support/ide.ts";

test("buttons answer the mouse and the keyboard, and the console takes input", async ({
  ide,
  page,
}) => {
  await ide.pick("Blink");
  await ide.run();
  await expect(ide.consoleLines("blink 1").first()).toBeVisible();
  const led = (state: string) => ide.board.getByRole("img", { name: state });

  await ide.button("button0").hover();
  await page.mouse.down();
  await expect(led("led1 is on")).toBeVisible();
  await page.mouse.move(600, 300);
  await page.mouse.up();
  await expect(led("led1 is off")).toBeVisible();

  await ide.button("button1").focus();
  await page.keyboard.down("Space");
  await expect(led("led2 is on")).toBeVisible();
  await page.keyboard.up("Space");
  await expect(led("led2 is off")).toBeVisible();

  await page.getByLabel("Send a line to the board").fill("250");
  await page.keyboard.press("Enter");
  await expect(ide.consoleLines("The LED now changes every 250 ms.")).toBeVisible();

  await page.getByLabel("Filter the console").fill("PRESSED");
  await expect(ide.consoleLines()).toHaveText([/button 0 pressed/, /button 1 pressed/]);
  await expect(ide.board.getByRole("slider").or(ide.board.locator(".display"))).toHaveCount(0);
});

test("the sensors are set by keyboard, and the display follows through a reload and an outage", async ({
  ide,
  page,
}) => {
  const temperature = ide.board.getByRole("slider", { name: "Temperature" });
  const slider = ide.board.getByRole("slider", { name: "Slider" });
  const drawing = ide.board.locator(".display path");
  const power = ide.board.getByRole("switch", { name: "Power" });
  /** The picture, once it has stood still for longer than the program takes to draw one. */
  const picture = async (): Promise<string> => {
    let [before, now] = ["", ""];
    while (now === "" || now !== before) {
      before = now;
      await page.waitForTimeout(500);
      now = (await drawing.getAttribute("d")) ?? "";
    }
    return now;
  };

  await ide.pick("Sensor");
  await ide.run();
  await expect(ide.consoleLines("21.5 C, slider 2048")).toHaveCount(1);
  const first = await picture();
  await temperature.press("ArrowRight");
  await temperature.press("ArrowRight");
  await slider.press("End");
  await expect(ide.consoleLines("22.5 C, slider 4095")).toHaveCount(1);
  await expect(ide.board.getByRole("img", { name: "pwm0 is at 100%" })).toBeVisible();
  await expect(drawing).not.toHaveAttribute("d", first);
  const second = await picture();

  await page.reload();
  await expect(temperature).toHaveAttribute("aria-valuetext", "22.5 °C");
  await expect(slider).toHaveValue("4095");
  await expect(drawing).toHaveAttribute("d", second);
  await expectAccessible(page, "sensors");

  await power.click();
  await expect(ide.board.getByRole("img", { name: "The display is off" })).toBeVisible();
  await power.click();
  await expect(drawing).toHaveAttribute("d", second);

  await ide.board.getByRole("button", { name: /^Enlarge/ }).press("Enter");
  await page.getByRole("dialog").getByRole("slider", { name: "Temperature" }).press("Home");
  await expect(page.getByRole("dialog").locator(".display path")).not.toHaveAttribute("d", second);
  await expectAccessible(page, "display");
});

test("markup from a board stays text", async ({ ide, page }) => {
  const markup = "<img src=x><b>bold</b>";
  await ide.openWith(program(`tussock::println!("{}", "${markup}"); panic!("{}", "${markup}");`));
  await ide.run();
  await expect(ide.consoleLines(markup)).toHaveCount(2);
  await expect(await ide.panel("Faults")).toContainText(markup);
  await expect(page.locator("img, b")).toHaveCount(0);
});

test("a reload and a dropped connection lose and repeat no line", async ({ ide, page }) => {
  await ide.pick("Blink");
  await ide.run();
  await expect(ide.consoleLines("blink 2").first()).toBeVisible();
  await page.reload();
  await expect(ide.consoleLines("blink 3").first()).toBeVisible();

  // The browser's Stop cuts every connection of the page.
  const seen = await ide.consoleLines().count();
  const resumed = page.waitForRequest(/\/boards\/.*\/events\?after=/);
  await page.evaluate(() => {
    window.stop();
  });
  await resumed;
  await expect.poll(() => ide.consoleLines().count()).toBeGreaterThan(seen + 3);
  const lines = await ide
    .consoleLines(/blink \d/)
    .locator(".line-text")
    .allTextContents();
  expect(lines).toEqual(lines.map((_, index) => `blink ${index + 1}`));
});

test("the timeline shows tasks and interrupts, and zooms and pans", async ({ ide, page }) => {
  await ide.pick("Latency");
  await ide.run();
  await expect(ide.consoleLines("500 samples").first()).toBeVisible();
  const timeline = page.getByRole("region", { name: "Timeline" });
  const [canvas, live] = [timeline.getByRole("img"), ide.button("Live")];
  await expect(timeline.getByRole("listitem").first()).toHaveText("sample");
  await expect(timeline.getByRole("listitem").last()).toHaveText("idle");

  await canvas.hover({ position: { x: 20, y: 10 } });
  await expect(timeline).toContainText(/sample ran for [\d.]+ [nµ]s/);
  const wide = await picture(canvas);
  await page.mouse.wheel(0, -1200);
  await expect(live).toHaveAttribute("aria-pressed", "false");
  await expect(timeline).toContainText(/Timeline[\d.]+ ms/);
  await expect.poll(() => picture(canvas)).not.toBe(wide);

  const close = await picture(canvas);
  await canvas.press("ArrowRight");
  await expect.poll(() => picture(canvas)).not.toBe(close);
  await canvas.press("End");
  await expect(live).toHaveAttribute("aria-pressed", "true");

  await page.mouse.move(0, 0);
  await canvas.press("ArrowUp");
  await expect(timeline).toContainText(/idle ran for [\d.]+ [nµm]s/);
  await canvas.blur();
  await expect(timeline).not.toContainText("ran for");
});

test("a late task's missed deadlines are counted in its row", async ({ ide, page }) => {
  await ide.openWith(
    program(`
      use tussock::time::{Duration, Periodic, sleep};
      let mut periodic = Periodic::new(Duration::from_millis(100));
      sleep(Duration::from_millis(350));
      loop { periodic.wait(); }`),
  );
  await ide.run();
  const row = page.getByRole("region", { name: "Tasks" }).getByRole("row", { name: "main" });
  await expect(row.getByRole("cell").nth(-2)).toHaveText("3");
});

test("firmware that floods the console leaves the page bounded and usable", async ({
  ide,
  page,
}) => {
  await ide.openWith(program('for n in 0u32.. { tussock::info!("line {}", n); }'));
  await ide.run();
  await expect(ide.consoleLines(/line \d{5}/).first()).toBeAttached();
  expect(await ide.consoleLines().count()).toBeLessThanOrEqual(200);
  await expect(ide.button("Follow new lines")).toBeHidden();

  await page.getByRole("log").hover();
  await page.mouse.wheel(0, -300);
  await expect(ide.button("Follow new lines")).toBeVisible();
  const held = await ide.consoleLines().allTextContents();
  await ide.typeAtTop("// still typing\n");
  await ide.expectSaved();
  expect(await ide.consoleLines().allTextContents()).toEqual(held);
  await ide.button("Stop").click();
  await expect(ide.board.getByRole("status")).toHaveText("Stopped");
});

function picture(canvas: Locator): Promise<string> {
  return canvas.evaluate((element: HTMLCanvasElement) => element.toDataURL());
}
