import { defineConfig } from "@playwright/test";

import { launchOptions } from "./support/chromium.ts";
import type { Options } from "./support/fixtures.ts";

export default defineConfig<object, Options>({
  outputDir: "../../test-results",
  forbidOnly: true,
  reporter: "list",
  // One server serves every test. The limits are for a loaded machine: nothing here measures speed.
  workers: 1,
  timeout: 240_000,
  expect: { timeout: 60_000 },
  use: {
    launchOptions,
    viewport: { width: 1366, height: 768 },
    actionTimeout: 60_000,
    screenshot: "only-on-failure",
  },
  projects: [
    { name: "bubblewrap", use: { sandbox: "bubblewrap" } },
    { name: "docker", use: { sandbox: "docker" }, testMatch: "recovery.spec.ts" },
  ],
});
