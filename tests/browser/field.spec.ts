// A board that only its network reaches, as the manual's "Without hardware" has it.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";

import { expectAccessible } from "./support/access.ts";
import { expect, test } from "./support/fixtures.ts";

const program = (name: string): string => join(import.meta.dirname, "../../target/debug", name);

const children: ChildProcess[] = [];
test.afterEach(async () => {
  for (const child of children.splice(0)) if (child.kill("SIGINT")) await once(child, "exit");
});

const TASK = `#![no_std]
#![no_main]

#[tussock::main]
fn main() {
    loop {
        tussock::info!("first");
        tussock::time::sleep(tussock::time::Duration::from_millis(500));
    }
}
`;

test("a board with no probe is followed, deployed to and forgotten", async ({
  ide,
  page,
}, info) => {
  const dialog = page.getByRole("dialog", { name: "Boards" });
  const row = dialog.getByRole("listitem").filter({ hasText: "It runs Tussock" });
  await ide.openWith({
    "Tussock.toml": 'network = "ethernet"\ngateway = "service"\n',
    "tasks/say.rs": TASK,
  });
  await ide.run();
  await expect(ide.consoleLines("is not enrolled")).toBeAttached();

  await ide.button("Boards").click();
  await ide.button("Pair an agent").click();
  const pair = (await dialog.locator("code").innerText()).split(" ").slice(1);
  const env = { TUSSOCK_LOG: "warn", TUSSOCK_AGENT_CONFIG: info.outputPath("agent.json") };
  await promisify(execFile)(program("tussock-agent"), pair, { env });
  const gateway = spawn(program("tussock-agent"), ["gateway", "--listen", "127.0.0.1:0"], { env });
  children.push(gateway);
  const port = /:(\d+)/.exec(String(await once(gateway.stdout, "data")))?.[1] ?? "";
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    dialog.getByRole("link", { name: "BIN" }).click(),
  ]);
  const field = ["field", await download.path(), "--gateway", port];
  children.push(spawn(program("tussock"), field, { stdio: "ignore" }));

  await expect(row).toBeVisible();
  await expectAccessible(page, "field-boards");
  await row.getByRole("button", { name: "Use" }).click();
  await expect(ide.consoleLines("is not enrolled")).toHaveCount(0);
  await expect(ide.consoleLines("first").first()).toBeAttached();
  await ide.openFile("tasks/say.rs");
  await ide.replace("first", "second");
  await ide.button("Deploy").click();
  await expect(ide.consoleLines("second").first()).toBeAttached();
  await expectAccessible(page, "field-deployed");

  await ide.button("Boards").click();
  await row.getByRole("button", { name: "Forget" }).click();
  const question = page.getByRole("dialog", { name: "Forget board" });
  await expect(question).toContainText("loses its key");
  await expectAccessible(page, "field-forget");
  await question.getByRole("button", { name: "Forget" }).click();
  await expect(row).toHaveCount(0);
});
