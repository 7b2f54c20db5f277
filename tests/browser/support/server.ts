// The real `tussock serve`, with its own Postgres, on loopback.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { chmod, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const root = join(import.meta.dirname, "../../..");

export type Sandbox = "docker" | "bubblewrap";

export class Server {
  url = "";
  readonly #sandbox: Sandbox;
  readonly #folder: string;
  #process: ChildProcess | undefined;

  private constructor(sandbox: Sandbox, folder: string) {
    this.#sandbox = sandbox;
    this.#folder = folder;
  }

  static async create(sandbox: Sandbox): Promise<Server> {
    const folder = await mkdtemp(join(tmpdir(), "tussock-browser-"));
    // Under root, Postgres runs as another user, who must reach its data.
    await chmod(folder, 0o711);
    return new Server(sandbox, folder);
  }

  /** After a stop, it starts on the same port and data. */
  async start(): Promise<void> {
    const port = this.url === "" ? "0" : new URL(this.url).port;
    const [data, web] = [join(this.#folder, "data"), join(root, "web/dist")];
    const child = spawn(
      join(root, "target/debug/tussock"),
      ["serve", "--bind", "127.0.0.1", "--port", port, "--data", data, "--web", web],
      {
        env: {
          TUSSOCK_LOG: "warn",
          ...process.env,
          TUSSOCK_SANDBOX: this.#sandbox,
          DATABASE_URL: undefined,
        },
        stdio: ["ignore", "pipe", "inherit"],
      },
    );
    await once(child, "spawn");
    this.#process = child;
    for await (const line of createInterface(child.stdout)) {
      const url = /^Tussock is ready at (\S+)/.exec(line)?.[1];
      if (url === undefined) continue;
      this.url = url;
      return;
    }
    throw new Error("`tussock serve` ended before it was ready. Its reason is above.");
  }

  async stop(): Promise<void> {
    if (this.#process?.kill("SIGTERM")) await once(this.#process, "exit");
    this.#process = undefined;
  }

  async remove(): Promise<void> {
    await this.stop();
    await rm(this.#folder, { recursive: true, force: true });
  }
}
