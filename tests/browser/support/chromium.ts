// The system's Chromium. Playwright's own is never downloaded.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import type { LaunchOptions } from "@playwright/test";

const folders = (process.env.PATH ?? "").split(delimiter);
const executablePath = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => folders.map((folder) => join(folder, name)))
  .find(existsSync);
if (executablePath === undefined) {
  throw new Error("There is no chromium on PATH. Install it with `apt install chromium`.");
}

export const launchOptions: LaunchOptions = { executablePath };
