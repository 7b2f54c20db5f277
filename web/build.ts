// Bundles the shim, Monaco and the output of wasm-pack into `dist`, with hashed and compressed assets.
import { existsSync } from "node:fs";
import { mkdir, readFile, readdir, rename, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { brotliCompress, constants, gzip } from "node:zlib";

import { type BuildOptions, type Plugin, build } from "esbuild";

import { usedIcons, usedWeights } from "./fonts.ts";

const root = import.meta.dirname;
const dist = join(root, "dist");
const assets = join(dist, "assets");
const written = new Set<string>();

/** Writes a file whole or not at all, since a server may be reading the folder. */
async function publish(path: string, contents: Uint8Array | string): Promise<void> {
  await writeFile(`${path}.part`, contents);
  await rename(`${path}.part`, path);
}

const compressors = {
  br: (bytes: Uint8Array) =>
    promisify(brotliCompress)(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 11 } }),
  gz: (bytes: Uint8Array) => promisify(gzip)(bytes, { level: 9 }),
};

/** An asset's name holds its hash, so one that exists is up to date. */
async function publishAsset(name: string, contents: Uint8Array): Promise<void> {
  const forms = new Map([[name, (bytes: Uint8Array) => Promise.resolve(bytes)]]);
  if (!name.endsWith(".woff2")) {
    for (const [suffix, compress] of Object.entries(compressors)) {
      forms.set(`${name}.${suffix}`, compress);
    }
  }
  for (const [file, encode] of forms) {
    written.add(file);
    if (!existsSync(join(assets, file))) await publish(join(assets, file), await encode(contents));
  }
}

/** Monaco's WebGPU renderer is an experiment that the page leaves off, so nobody need download it. */
const withoutGpu: Plugin = {
  name: "without-gpu",
  setup(bundler) {
    const filter = /[\\/](viewGpuContext|viewLinesGpu|rulersGpu|gpuMark)\.js$/;
    const contents = "export let ViewGpuContext, ViewLinesGpu, RulersGpu, GpuMarkOverlay;";
    bundler.onLoad({ filter }, () => ({ contents }));
  },
};

/** Bundles one entry point, publishes the outputs that `keep` matches, and finds their addresses. */
async function bundle(entry: string, options: BuildOptions = {}, keep = /./) {
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    outdir: assets,
    publicPath: "/assets",
    entryNames: "[name]-[hash]",
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    loader: { ".wasm": "file", ".ttf": "file", ".woff2": "file" },
    plugins: [withoutGpu],
    ...options,
    write: false,
  });
  const kept = outputFiles.filter((file) => keep.test(basename(file.path)));
  await Promise.all(kept.map((file) => publishAsset(basename(file.path), file.contents)));
  return (pattern: RegExp): string => {
    const name = kept.map((file) => basename(file.path)).find((name) => pattern.test(name));
    if (name === undefined) throw new Error(`${entry} gave no file like ${pattern.source}`);
    return `/assets/${name}`;
  };
}

await mkdir(assets, { recursive: true });
const icon = await bundle("icon.svg", { loader: { ".svg": "copy" } });
const styles = await bundle("styles/index.css", { plugins: [usedWeights] });
const worker = await bundle("monaco-editor/editor/editor.worker");
const timer = await bundle("shim/timer.ts");
// esbuild does not split styles as it does code, so Monaco's are made apart and loaded with it.
const plugins = [withoutGpu, usedIcons("shim/editor.ts")];
const editor = await bundle("shim/editor.ts", { plugins }, /\.(css|ttf)$/);
const main = await bundle("shim/main.ts", {
  splitting: true,
  loader: { ".wasm": "file", ".css": "empty" },
  define: {
    EDITOR_STYLES: JSON.stringify(editor(/\.css$/)),
    EDITOR_WORKER: JSON.stringify(worker(/\.js$/)),
    TIMER_WORKER: JSON.stringify(timer(/\.js$/)),
  },
});

const page = (await readFile(join(root, "index.html"), "utf8"))
  .replace("{{icon}}", icon(/\.svg$/))
  .replace("{{styles}}", styles(/\.css$/))
  .replace("{{script}}", main(/^main-.*\.js$/));
await publish(join(dist, "index.html"), page);
for (const name of await readdir(assets)) {
  if (!written.has(name)) await rm(join(assets, name));
}
