import { defineConfig } from "@playwright/test";

import { launchOptions } from "./support/chromium.ts";
import type { Options } from "./support/fixtures.ts";

/** These take minutes each. They start first, so that the short ones keep both workers busy to the end. */
const LONG = /\/(developer|fleet|teacher|usb)\.spec\.ts$/;

export default defineConfig<object, Options>({
  outputDir: "../../test-results",
  forbidOnly: true,
  reporter: "list",
  // Each worker has a server of its own. The limits are for a loaded machine: nothing here measures speed.
  workers: 2,
  timeout: 240_000,
  expect: { timeout: 60_000 },
  use: {
    launchOptions,
    viewport: { width: 1366, height: 768 },
    actionTimeout: 60_000,
    screenshot: "only-on-failure",
  },
  projects: [
    { name: "bubblewrap", use: { sandbox: "bubblewrap" }, testMatch: LONG },
    { name: "bubblewrap", use: { sandbox: "bubblewrap" }, testIgnore: LONG },
    { name: "docker", use: { sandbox: "docker" }, testMatch: "recovery.spec.ts" },
  ],
});
