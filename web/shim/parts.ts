// The application's two WebAssembly modules. A first visit to the IDE downloads nothing of a fleet's pages.
import * as ide from "../pkg/ide.js";
import fleetModule from "../pkg/fleet_bg.wasm";
import ideModule from "../pkg/ide_bg.wasm";

export type Part = "ide" | "fleet";
type Start = (handover: string) => void;

const loading: Partial<Record<Part, Promise<Start>>> = {};

/** Each is instantiated once, and lives on while the other has the page: the IDE may hold a board over USB. */
export function loadPart(part: Part): Promise<Start> {
  return (loading[part] ??= instantiate(part));
}

async function instantiate(part: Part): Promise<Start> {
  const glue = part === "ide" ? ide : await import("../pkg/fleet.js");
  await glue.default({ module_or_path: part === "ide" ? ideModule : fleetModule });
  return glue.start;
}
