// The smallest of Tock's application bundles.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const BYTES = 512;
const CODE = [
  0x2008, // movs r0, #8: the low-level debugger
  0x2102, // movs r1, #2: print a number
  0x222a, // movs r2, #42
  0xdf02, // svc 2: command
  0x2001, // movs r0, #1: wait
  0xdf00, // svc 0: yield
  0xe7fc, // b to the wait
];

/** A bundle whose app prints 0x2a through the low-level debugger, and then waits for ever. */
export function tockApp(): Buffer {
  // Version 2 with 32 bytes of header, enabled; then Main, with a Thumb entry and 2 KiB of RAM.
  const header = [2 | (32 << 16), BYTES, 1, 0, 1 | (12 << 16), 1, 0, 2048];
  header[3] = header.reduce((sum, word) => sum ^ word);
  const tbf = Buffer.alloc(BYTES);
  header.forEach((word, index) => tbf.writeUInt32LE(word, 4 * index));
  CODE.forEach((half, index) => tbf.writeUInt16LE(half, 32 + 2 * index));

  const cwd = mkdtempSync(join(tmpdir(), "tussock-tab-"));
  try {
    writeFileSync(join(cwd, "metadata.toml"), 'tab-version = 1\nname = "answer"\n');
    writeFileSync(join(cwd, "cortex-m4.tbf"), tbf);
    return execFileSync("tar", ["-cf", "-", "metadata.toml", "cortex-m4.tbf"], { cwd });
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
