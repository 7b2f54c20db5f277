// Prints the kilobytes that a first visit transfers, from the home page until the editor takes typing.
//
// The count is Chromium's own, of encoded bodies and headers, for the page and its workers.
import { chromium, expect } from "@playwright/test";

import { launchOptions } from "./support/chromium.ts";
import { Ide } from "./support/ide.ts";

const browser = await chromium.launch(launchOptions);
try {
  const context = await browser.newContext({ baseURL: process.argv[2] });
  const transfers: Promise<number>[] = [];
  context.on("requestfinished", (request) => {
    transfers.push(
      request.sizes().then((size) => size.responseHeadersSize + size.responseBodySize),
    );
  });
  const pending = new Set<unknown>();
  context.on(
    "request",
    (request) => request.resourceType() !== "eventsource" && pending.add(request),
  );
  context.on("requestfinished", (request) => pending.delete(request));
  context.on("requestfailed", (request) => pending.delete(request));

  const ide = new Ide(await context.newPage());
  await ide.pick("Recovery");
  await ide.typeAtTop("// measured\n");
  await ide.editor.getByText("measured").waitFor();
  // What is still on its way has been asked for, and counts in full.
  await expect.poll(() => pending.size).toBe(0);
  const bytes = (await Promise.all(transfers)).reduce((sum, size) => sum + size);
  console.log((bytes / 1000).toFixed(1));
} finally {
  await browser.close();
}
