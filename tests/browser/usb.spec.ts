// Real boards over WebUSB: their twins, behind virtual probes.
import type { Locator, Page } from "@playwright/test";

import { test as base, expect } from "./support/fixtures.ts";
import { Ide } from "./support/ide.ts";
import { Member } from "./support/member.ts";
import { DAPLINK, FLASHING, ST_LINK, Usb } from "./support/usb.ts";

const test = base.extend<{ usb: Usb }>({
  usb: async ({ context }, use) => {
    const usb = await Usb.install(context);
    await use(usb);
    await usb.stop();
  },
});

const dialog = (page: Page): Locator => page.getByRole("dialog", { name: "Boards" });
const state = (ide: Ide): Locator => ide.board.getByRole("status");

async function connect(ide: Ide, page: Page): Promise<void> {
  await ide.button("Boards").click();
  await ide.button("Connect").click();
  await expect(dialog(page)).toBeHidden();
}

test("a blank board behind an ST-Link is flashed, streams its trace and has a task replaced live", async ({
  usb,
  ide,
  page,
}) => {
  await usb.start("stm32f407-disco", "st-link2", ST_LINK);
  await ide.pick("Live update");
  await connect(ide, page);
  await ide.button("Flash").click();
  await expect(ide.consoleLines(/version 1 shows 3\D/)).toBeVisible(FLASHING);
  await expect(ide.board).toContainText("Asleep");

  await ide.replace("version 1", "version 2");
  await ide.button("Deploy").click();
  await expect(ide.consoleLines("version 2 shows").nth(2)).toBeVisible(FLASHING);
  const lines = await ide.consoleLines(/shows/).locator(".line-text").allTextContents();
  const counts = lines.map((line) => Number(line.split(" ").at(-1)));
  expect(counts).toEqual(counts.map((_, index) => (counts[0] ?? 0) + index));
  await expect(page.getByRole("region", { name: "Loaded" }).getByRole("status")).toHaveText(
    /^Version \d+$/,
  );
});

test("a hidden tab finishes flashing, and a second tab is told who has the board and takes it over", async ({
  usb,
  ide,
  page,
  context,
}) => {
  await usb.start("nucleo-f411re", "st-link3", { ...ST_LINK, productId: 0x374f });
  await ide.pick("Blink");
  await connect(ide, page);
  await usb.order("slow 20000");
  await ide.button("Flash").click();
  await expect(state(ide)).toHaveText("Flashing…");
  // A headless tab is never hidden. This one says that it is, and its timers and frames stop altogether.
  await page.evaluate(() => {
    Object.defineProperty(document, "hidden", { value: true });
    Object.assign(window, { setTimeout: () => 0, requestAnimationFrame: () => 0 });
    document.dispatchEvent(new Event("visibilitychange"));
  });
  await usb.order("slow 0");

  const tab = await context.newPage();
  const second = new Ide(tab);
  await second.visit(page.url());
  await expect(second.consoleLines(/blink 3\D/)).toBeVisible(FLASHING);
  await second.button("Boards").click();
  await second.button("Connect").click();
  await expect(dialog(tab).getByRole("alert")).toHaveText("This board is open in a browser tab.");
  await second.button("Take over").click();
  await expect(dialog(tab)).toBeHidden();
  await page.goto("about:blank");
  const last = () => second.consoleLines(/blink/).last().locator(".line-text").innerText();
  const before = Number((await last()).split(" ").at(-1));
  await expect(second.consoleLines(new RegExp(`blink ${String(before + 8)}\\D`))).toBeVisible();
});

test("each way in which USB can fail has its own remedy, and the agent and downloads are offered", async ({
  usb,
  ide,
  page,
}) => {
  await usb.start("nucleo-f411re", "old-st-link", ST_LINK);
  await ide.pick("Empty");
  await ide.run();
  await ide.button("Boards").click();
  for (const [change, remedy] of [
    [{ choosing: "NotFoundError" }, "try another cable"],
    [{ choosing: "SecurityError" }, "Allow it in the site's settings"],
    [{ opening: "SecurityError" }, "install the udev rules"],
    [{ opening: "SecurityError" }, "Windows has no driver"],
    [{ opening: "NetworkError" }, "Another program or tab has this probe open"],
    [{ vendorId: 0x1366 }, "cannot drive a J-Link. Pair an agent"],
    [{}, "too old (ST-Link V2J17). Update it"],
  ] as const) {
    usb.description = { ...ST_LINK, ...change };
    await page.evaluate(
      (value) => Object.defineProperty(navigator, "userAgent", { value, configurable: true }),
      remedy.startsWith("Windows") ? "Windows NT 10.0" : "X11; Linux",
    );
    await ide.button("Connect").click();
    await expect(dialog(page).getByRole("alert")).toContainText(remedy);
  }

  await ide.button("Close").click();
  await page.evaluate(() => Object.defineProperty(navigator, "usb", { value: undefined }));
  await ide.button("Boards").click();
  await expect(dialog(page)).toContainText("This browser has no WebUSB");
  await ide.button("Pair an agent").click();
  await expect(dialog(page).locator("code")).toHaveText(/^tussock-agent pair http\S+ \w{4}-\w{4}$/);
  const address = await dialog(page).getByRole("link", { name: "HEX" }).getAttribute("href");
  expect(await (await page.request.get(address ?? "")).text()).toMatch(/^:[^]+:00000001FF\s*$/);
});

test("a board that is flashed in an organisation joins its fleet, and the tab holds it there", async ({
  usb,
  ide,
  page,
}) => {
  await usb.start("microbit-v2", "small-cmsis-dap", { ...DAPLINK, endpoints: null });
  const owner = new Member(ide, "ada");
  await owner.found("Acme");
  await owner.startProject("Live update");
  await connect(ide, page);
  await ide.button("Flash").click();
  await expect(ide.consoleLines(/version 1 shows 3\D/)).toBeVisible(FLASHING);

  await owner.leaveProject();
  await owner.go("Fleet");
  await owner.region("Boards").getByRole("link").click();
  await expect(page.getByRole("main")).toContainText("By the board's own clock");
  await page.getByRole("tab", { name: "Live trace" }).click();
  await owner.command("Reset");
  await expect(ide.consoleLines(/version 1 shows 3\D/)).toHaveCount(2);
});
