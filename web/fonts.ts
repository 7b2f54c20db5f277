// Cuts the fonts down to what the page can show, since a first visit downloads them.
import { readFile } from "node:fs/promises";
import { join } from "node:path";

import { type Plugin, build } from "esbuild";
import subsetFont from "subset-font";

/** An icon's property in Monaco's code, its name in a class, and its character or another icon's name. */
const DEFINITION = /(\w+): register\('([\w-]+)', (?:(0x\w+)|'([\w-]+)')\)/g;
const USE = /\bCodicon\.(\w+)|codicon-([\w-]+)|\$\(([\w-]+)/g;

/** The characters of the icons that anything in the bundle of `entry` names. */
async function iconsOf(entry: string): Promise<string> {
  const root = import.meta.dirname;
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    outdir: "unwritten",
    bundle: true,
    format: "esm",
    loader: { ".ttf": "empty" },
    metafile: true,
    write: false,
  });
  const paths = Object.keys(metafile.inputs).filter((path) => /\.(css|js|ts)$/.test(path));
  let sources = "";
  for (const path of paths) sources += await readFile(join(root, path), "utf8");

  const icons = new Map<string | undefined, string>();
  const definitions = [...sources.matchAll(DEFINITION)];
  for (const [, property, name, code] of definitions) {
    const character = code && String.fromCodePoint(Number(code));
    if (character) icons.set(property, character).set(name, character);
  }
  for (const [, property, name, , other] of definitions) {
    const character = icons.get(other);
    if (character) icons.set(property, character).set(name, character);
  }
  const used = [...sources.matchAll(USE)].flatMap(
    (use) => icons.get(use[1] ?? use[2] ?? use[3]) ?? [],
  );
  if (used.length === 0)
    throw new Error("Monaco names its icons in a new way. Adapt web/fonts.ts.");
  return used.join("");
}

/** Keeps the icons that the editor in `entry` uses. Monaco's font has all of VS Code's. */
export function usedIcons(entry: string): Plugin {
  return {
    name: "used-icons",
    setup(bundler) {
      bundler.onLoad({ filter: /codicon\.ttf$/ }, async ({ path }) => ({
        contents: await subsetFont(await readFile(path), await iconsOf(entry)),
        loader: "file",
      }));
    },
  };
}

/** Keeps every character of the text's fonts, in the weights that `tokens.css` declares. */
export const usedWeights: Plugin = {
  name: "used-weights",
  setup(bundler) {
    const all = Array.from({ length: 0xd800 }, (_, code) => String.fromCharCode(code)).join("");
    const options = { variationAxes: { wght: { min: 400, max: 700 } } };
    bundler.onLoad({ filter: /\.woff2$/ }, async ({ path }) => ({
      contents: await subsetFont(await readFile(path), `${all}\ufeff\ufffd`, options),
      loader: "file",
    }));
  },
};
