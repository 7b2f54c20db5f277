// The page's entry point.
import init, { start } from "../pkg/tussock_web.js";
import wasm from "../pkg/tussock_web_bg.wasm";
import { loadEditor } from "./bridge.ts";
import { applyTheme } from "./theme.ts";

applyTheme();
// A project needs the editor, so its download need not wait for the application's.
if (location.pathname.startsWith("/projects/")) loadEditor().catch(() => undefined);
try {
  await init({ module_or_path: wasm });
  start();
} catch (error) {
  document.body.textContent = `Tussock could not start (${String(error)}). Reload the page to try again.`;
  document.body.className = "splash";
}
