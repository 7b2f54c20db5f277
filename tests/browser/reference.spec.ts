import { expectAccessible } from "./support/access.ts";
import { expect, test } from "./support/fixtures.ts";
import { Ide } from "./support/ide.ts";

test("the reference opens at an item, and is walked by links, Back and search", async ({
  page,
}) => {
  await page.route("**/api/v1/reference", (route) => route.abort(), { times: 1 });
  await page.goto("/reference#tussock::time::sleep");
  await page.getByRole("button", { name: "Try again" }).click();
  const main = page.getByRole("main");
  const title = main.getByRole("heading", { level: 1 });
  const named = main.locator(".is-named");
  await expect(named).toContainText("fn sleep(duration: Duration)");
  await expect(named).toContainText("Blocks the calling task");
  await expect(named).toBeFocused();
  await expect(named).toBeInViewport();
  await expectAccessible(page, "reference");

  await named.getByRole("link", { name: "Duration" }).click();
  await expect(title).toHaveText("Duration");
  await page.goBack();
  await expect(title).toHaveText("time");

  const search = page.getByRole("searchbox", { name: "Search the reference" });
  await search.fill("builder spawn");
  await search.press("Enter");
  await expect(page).toHaveURL(/#tussock::task::Builder::spawn$/);
  await expect(named).toBeInViewport();
  await expect(named).toContainText("Result<JoinHandle<T>, SpawnError>");
  await expectAccessible(page, "reference-search");
  await search.fill("<b>nonsense");
  await expect(page.getByText("Nothing has all of those words.")).toBeVisible();
  await search.press("Escape");

  const contents = page.getByRole("navigation", { name: "Contents" });
  await contents.getByRole("link", { name: "tasks", exact: true }).click();
  await expect(main).toContainText("From 0 to 255");
  await page.goto("/reference#tussock::nothing");
  await expect(main).toContainText("Nothing is at tussock::nothing");
  await page.getByRole("banner").getByRole("link", { name: "Reference" }).click();
  await expect(title).toHaveText("tussock");
  await expectAccessible(page, "reference-start");
});

test("the tutorial's listings are copied whole, and its buttons start a project beside it", async ({
  context,
  page,
}) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.goto("/tutorial");
  await page.getByRole("button", { name: "Copy tasks/blink.rs" }).first().click();
  await expect(page.getByRole("button", { name: "Copied" })).toBeVisible();
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  expect(copied).toMatch(/^#!\[no_std\]\n[^]*LEDS\[0\]\.toggle\(\);[^]*\n}\n$/);

  await page.getByRole("navigation", { name: "Steps" }).getByText("Fix it while it runs").click();
  await expect(page.getByRole("heading", { name: "4. Fix it while it runs" })).toBeFocused();
  await expectAccessible(page, "tutorial");
  const opening = context.waitForEvent("page");
  await page.getByRole("button", { name: "Start the Live update template" }).click();
  const beside = new Ide(await opening);
  await beside.ready();
  await expect(beside.editor).toContainText("version 1 shows");
  await expect(page).toHaveURL(/\/tutorial#fix-it-while-it-runs$/);
});
