import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { brotliCompress, constants, gzip } from 'node:zlib';
import type { Plugin } from 'esbuild';
import { publishCacheDirectory } from '../lib/cache.ts';
import { getCacheDirectory, getPackageRoot } from '../lib/paths.ts';

/** `z` re-exports all of zod's locales, which would keep them in the bundle. This plugin keeps only English. */
const englishLocalePlugin: Plugin = {
  name: 'english-only',
  setup: ({ onLoad }) =>
    onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: "export { default as en } from './en.js'" })),
};

/** Bundles the console into `outputDirectory`: `index.html` and content-hashed assets, with Brotli and gzip copies. */
export async function buildConsole(outputDirectory: string, brotliQuality = 11): Promise<void> {
  const { build } = await import('esbuild');
  const root = getPackageRoot();
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: ['console/main.tsx'],
    outdir: outputDirectory,
    publicPath: '/assets',
    entryNames: 'console-[hash]',
    chunkNames: 'part-[hash]',
    loader: { '.woff2': 'file', '.svg': 'file' },
    bundle: true,
    splitting: true,
    minify: true,
    format: 'esm',
    target: ['chrome123', 'firefox128', 'safari17.5'],
    write: false,
    plugins: [englishLocalePlugin],
    logLevel: 'silent',
  });
  const fileNames = outputFiles.map(({ path }) => basename(path));
  const indexHtml = (await readFile(join(root, 'console/index.html'), 'utf8')).replace(
    /(?<=\/assets\/)(\w+)(\.\w+)/g,
    (file, baseName, extension) =>
      fileNames.find((name) => name.startsWith(`${baseName}-`) && name.endsWith(extension)) ?? file,
  );
  const params = { [constants.BROTLI_PARAM_QUALITY]: brotliQuality };
  await mkdir(outputDirectory, { recursive: true });
  await writeFile(join(outputDirectory, 'index.html'), indexHtml);
  await Promise.all(
    outputFiles.map(async ({ path, contents }) => {
      await writeFile(path, contents);
      if (!/\.(js|css)$/.test(path)) return;
      await writeFile(`${path}.br`, await promisify(brotliCompress)(contents, { params }));
      await writeFile(`${path}.gzip`, await promisify(gzip)(contents));
    }),
  );
}

/** Hashes every input of the bundle, for use as a cache key. */
async function hashConsoleSources(): Promise<string> {
  const root = getPackageRoot();
  const directories = ['console', 'contracts', 'lib', 'policy'].map((name) => join(root, name));
  const entries = await Promise.all(directories.map((path) => readdir(path, { recursive: true, withFileTypes: true })));
  const sources = entries.flat().flatMap((entry) => (entry.isFile() ? join(entry.parentPath, entry.name) : []));
  const paths = [fileURLToPath(import.meta.url), join(root, 'package-lock.json'), ...sources.sort()];
  const hash = createHash('sha256');
  for (const bytes of await Promise.all(paths.map((path) => readFile(path)))) hash.update(bytes).update('\0');
  return hash.digest('hex').slice(0, 24);
}

/**
 * Returns the cached bundle's directory, building it on a cache miss. A request is waiting, so the Brotli quality is
 * low.
 */
export const getCachedConsoleDirectory = async () =>
  publishCacheDirectory(join(getCacheDirectory(), `console-${await hashConsoleSources()}`), (tempDirectory) =>
    buildConsole(tempDirectory, 4),
  );
