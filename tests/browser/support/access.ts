// Checks a view for people who use it by keyboard or with a screen reader, in both themes.
import { join } from "node:path";

import { AxeBuilder } from "@axe-core/playwright";
import { type Page, expect } from "@playwright/test";

import { keyboardFaults } from "./keyboard.ts";

/** With `SHOTS` naming a folder, it also keeps a picture of the view in each theme. */
export async function expectAccessible(page: Page, name = "view"): Promise<void> {
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
    const folder = process.env.SHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`) });
    const serious = violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 200)}`));
    expect(serious, `${name} in ${colorScheme}`).toEqual([]);
  }
  expect(await keyboardFaults(page), `${name} by keyboard`).toEqual([]);
}
