// A `navigator.usb` whose one device is a virtual probe. Every tab of the context sees it, as they would a real one.
import { mkdtemp, rm } from "node:fs/promises";
import { type Socket, connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

import type { BrowserContext, Page } from "@playwright/test";

import { VirtualProbe } from "./probe.ts";

type Lines = AsyncIterator<string, undefined>;

/** What the page is told of the device, and how it fails. */
export interface Description {
  vendorId: number;
  productId: number;
  /** Out and in. Without them, it takes control transfers. */
  endpoints: [number, number] | null;
  /** The names of the exceptions that choosing and opening throw. */
  choosing?: string;
  opening?: string;
}

export const DAPLINK: Description = { vendorId: 0x0d28, productId: 0x0204, endpoints: [5, 5] };
export const ST_LINK: Description = { vendorId: 0x0483, productId: 0x374b, endpoints: [1, 1] };

/** How long to wait for a flash or a deploy. Each packet takes a trip through Playwright. */
export const FLASHING = { timeout: 180_000 };

declare const probe: (request: string) => Promise<string>;

/** This runs in the page. */
function installBus(): void {
  const bus = new EventTarget();
  const fail = (name: string): never => {
    throw new DOMException("The virtual device refused.", name);
  };
  const announce = (type: string, device: object): boolean =>
    bus.dispatchEvent(Object.assign(new Event(type), { device }));
  const describe = async (): Promise<Description> =>
    JSON.parse(await probe("describe")) as Description;

  function makeDevice({ vendorId, productId, endpoints }: Description): object {
    const ask = async (request: string): Promise<string> => {
      const answer = await probe(request);
      if (answer === "gone") {
        announce("disconnect", device);
        fail("NotFoundError");
      }
      // A real transfer waits for ever.
      if (answer === "silent") await new Promise(() => undefined);
      return answer.startsWith("ok") ? answer.slice(3) : fail("NetworkError");
    };
    const send = (isRight: boolean, bytes: Uint8Array): Promise<object> => {
      if (!isRight) fail("IndexSizeError");
      const digits = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0"));
      // Waiting would double the time. If it fails, so does the next read.
      void probe(`send ${digits.join("")}`);
      return Promise.resolve({ status: "ok", bytesWritten: bytes.length });
    };
    const receive = async (isRight: boolean, length: number): Promise<object> => {
      const digits = isRight ? await ask(`receive ${String(length)}`) : fail("IndexSizeError");
      const bytes = Uint8Array.from(digits.match(/../g) ?? [], (pair) => parseInt(pair, 16));
      return { status: "ok", data: new DataView(bytes.buffer) };
    };
    const listed = (endpoints ?? []).map((endpointNumber, index) => ({
      endpointNumber,
      direction: index === 0 ? "out" : "in",
    }));
    const alternates = [{ interfaceClass: 0xff, interfaceName: null, endpoints: listed }];
    const device = {
      vendorId,
      productId,
      productName: "Virtual probe",
      serialNumber: "9904360254824E4500123456789ABCDE",
      configuration: { interfaces: [{ interfaceNumber: 0, alternates }] },
      open: async (): Promise<void> => {
        const { opening } = await describe();
        if (opening !== undefined) fail(opening);
      },
      close: () => probe("close"),
      claimInterface: () => ask("claim"),
      transferOut: (number: number, bytes: Uint8Array) => send(number === endpoints?.[0], bytes),
      transferIn: (number: number, length: number) => receive(number === endpoints?.[1], length),
      controlTransferOut: ({ request }: { request: number }, bytes: Uint8Array) =>
        send(request === 9 && bytes.length === 64, bytes),
      controlTransferIn: ({ request }: { request: number }, length: number) =>
        receive(request === 1, length),
    };
    return device;
  }

  const requestDevice = async (): Promise<object> => {
    const description = await describe();
    return description.choosing ? fail(description.choosing) : makeDevice(description);
  };
  addEventListener("plugged", () => {
    void describe().then((description) => announce("connect", makeDevice(description)));
  });
  Object.defineProperty(navigator, "usb", {
    value: Object.assign(bus, { requestDevice, getDevices: () => Promise.resolve([]) }),
    configurable: true,
  });
}

export class Usb {
  description = DAPLINK;
  readonly #context: BrowserContext;
  readonly #cables = new Map<Page, { socket: Socket; lines: Lines }>();
  #running: { virtual: VirtualProbe; folder: string } | undefined;

  private constructor(context: BrowserContext) {
    this.#context = context;
  }

  static async install(context: BrowserContext): Promise<Usb> {
    const usb = new Usb(context);
    await context.exposeBinding("probe", ({ page }, request: string) => usb.#ask(page, request));
    await context.addInitScript(installBus);
    return usb;
  }

  /** Where a `tussock-virtual-agent` finds the probe. */
  get folder(): string | undefined {
    return this.#running?.folder;
  }

  /** Plugs in a blank board, behind that kind of virtual probe. */
  async start(board: string, kind: string, description: Description): Promise<void> {
    await this.stop();
    const folder = await mkdtemp(join(tmpdir(), "tussock-probe-"));
    this.#running = { virtual: await VirtualProbe.start(folder, "probe", board, kind), folder };
    this.description = description;
  }

  /** One of the orders of `tussock-virtual-probe`. */
  async order(line: string): Promise<void> {
    await this.#running?.virtual.order(line);
    if (line !== "plug") return;
    for (const page of this.#context.pages()) {
      await page.evaluate(() => dispatchEvent(new Event("plugged")));
    }
  }

  async stop(): Promise<void> {
    if (this.#running === undefined) return;
    const { virtual, folder } = this.#running;
    this.#running = undefined;
    await virtual.stop();
    await rm(folder, { recursive: true, force: true });
  }

  async #ask(page: Page, request: string): Promise<string> {
    if (request === "describe") return JSON.stringify(this.description);
    if (request === "claim" || request === "close") {
      this.#cables.get(page)?.socket.destroy();
      this.#cables.delete(page);
    }
    if (request === "claim" && this.#running) {
      const socket = connect(join(this.#running.folder, "probe"));
      const reader = createInterface(socket).on("error", () => undefined);
      socket.on("close", () => {
        reader.close();
      });
      this.#cables.set(page, { socket, lines: reader[Symbol.asyncIterator]() });
    }
    const cable = this.#cables.get(page);
    cable?.socket.write(`${request}\n`);
    return (await cable?.lines.next().catch(() => undefined))?.value ?? "gone";
  }
}
