import { createHash } from 'node:crypto';
import { constants, statSync } from 'node:fs';
import { copyFile, cp, readFile, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, dirname, extname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { markCacheEntryUsed, publishCacheDirectory } from '../../lib/cache.ts';
import { getCacheDirectory } from '../../lib/paths.ts';
import { findProgram } from '../../lib/portable/processes.js';
import { GRAMMARS, PARSER_RUNTIME } from '../../policy/source-files.ts';

/** Packages that load files of their own at run time, and so cannot be bundled. */
const EXTERNAL = ['playwright-core'];

/** The parser's WebAssembly, without the rest of the packages that it comes in. */
const PARSER_FILES = [PARSER_RUNTIME, ...Object.values(GRAMMARS)];

const modulePath = fileURLToPath(import.meta.url);
const root = join(dirname(modulePath), '..', '..');
export const ENGINE_ENTRY = join(root, 'engine', `main${extname(modulePath)}`);

const getCachePath = (name: string) => join(getCacheDirectory(), 'sandbox', name);

/** The code that runs in a sandbox, in directories that an unprivileged user can read. */
export interface EngineBundle {
  /** Changes whenever the content does. */
  id: string;
  /** Holds `engine.mjs` and the parts that it loads. */
  directory: string;
  packages: { name: string; directory: string }[];
}

async function copyPackage(name: string) {
  const manifest = createRequire(modulePath).resolve(`${name}/package.json`);
  const { version } = JSON.parse(await readFile(manifest, 'utf8'));
  const key = `${name.replace('/', '+')}-${version}`;
  const directory = await publishCacheDirectory(getCachePath(key), (tempDirectory) =>
    cp(dirname(manifest), tempDirectory, { recursive: true, dereference: true }),
  );
  return { name, key, directory };
}

/** Copies `paths` to a cache directory, keyed by their sizes and times, that the engine sees as `node_modules/NAME`. */
async function copyFiles(name: string, paths: string[]) {
  const key = `${name}-${hashText(paths.map((path) => `${statSync(path).size} ${statSync(path).mtimeMs}`).join())}`;
  const copyInto = (tempDirectory: string) =>
    Promise.all(paths.map((path) => copyFile(path, join(tempDirectory, basename(path)), constants.COPYFILE_FICLONE)));
  return {
    name,
    key,
    directory: await publishCacheDirectory(
      getCachePath(key),
      async (tempDirectory) => void (await copyInto(tempDirectory)),
    ),
  };
}

/**
 * Copies the parsers and osv-scanner for source analysis. Sandboxes are Linux, so osv-scanner is copied only from a
 * Linux host.
 */
function copySourceTools() {
  const scanner = process.platform === 'linux' && findProgram('osv-scanner');
  const byPackage = Map.groupBy(PARSER_FILES, dirname);
  return [
    ...[...byPackage].map(([name, files]) =>
      copyFiles(
        name,
        files.map((file) => createRequire(modulePath).resolve(file)),
      ),
    ),
    ...(scanner ? [copyFiles('osv-scanner', [scanner])] : []),
  ];
}

const hashText = (text: string) => createHash('sha256').update(text).digest('hex').slice(0, 24);
const getChangeTime = (path: string) => statSync(path, { throwIfNoEntry: false })?.ctimeMs;

/** The name of an entry point's last bundle, and the change time of each input file. */
interface BuildRecord {
  name: string;
  inputs: [path: string, changedAt: number | undefined][];
}

async function buildBundle(entry: string): Promise<BuildRecord> {
  const esbuild = await import('esbuild');
  const startedAt = Date.now();
  const { outputFiles, metafile } = await esbuild.build({
    entryPoints: { engine: entry },
    absWorkingDir: root,
    bundle: true,
    // Every sandbox parses what it loads, so each kind of work loads only its own parts, and those are small.
    splitting: true,
    minifyWhitespace: true,
    outdir: root,
    outExtension: { '.js': '.mjs' },
    write: false,
    metafile: true,
    platform: 'node',
    format: 'esm',
    target: 'node26',
    external: EXTERNAL,
    logLevel: 'silent',
    // Bundled CommonJS libraries still `require` Node's own modules.
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  });
  const name = `engine-${hashText(outputFiles.map(({ text }) => text).join())}`;
  await publishCacheDirectory(getCachePath(name), async (tempDirectory) => {
    await Promise.all(
      outputFiles.map(({ path, contents }) => writeFile(join(tempDirectory, basename(path)), contents)),
    );
  });
  const paths = [modulePath, ...Object.keys(metafile.inputs).map((path) => resolve(root, path))];
  // A file that changed during the build gets a time that never matches.
  return {
    name,
    inputs: paths.map((path) => [path, (getChangeTime(path) ?? 0) < startedAt ? getChangeTime(path) : -1]),
  };
}

/** The name of the entry's bundle in the cache. It is built again only when one of its files has changed. */
async function ensureBundle(entry: string): Promise<string> {
  const file = getCachePath(`receipt-${hashText(entry)}.json`);
  // A missing or partly written record only causes a rebuild.
  const lastRecord: BuildRecord | null = await readFile(file, 'utf8')
    .then(JSON.parse)
    .catch(() => null);
  if (
    lastRecord?.inputs.every(([path, time]) => getChangeTime(path) === time) &&
    markCacheEntryUsed(getCachePath(lastRecord.name))
  )
    return lastRecord.name;
  const record = await buildBundle(entry);
  await writeFile(file, JSON.stringify(record));
  return record.name;
}

/** Protects the bundle's directories from pruning: sandboxes are created from them for as long as a worker runs. */
export function markBundleUsed({ directory, packages }: EngineBundle): void {
  for (const path of [directory, ...packages.map((dependency) => dependency.directory)]) markCacheEntryUsed(path);
}

export async function bundleEngine(entry: string): Promise<EngineBundle> {
  const [name, packages] = await Promise.all([
    ensureBundle(entry),
    Promise.all([...EXTERNAL.map(copyPackage), ...copySourceTools()]),
  ]);
  return { id: [name, ...packages.map(({ key }) => key)].join(), directory: getCachePath(name), packages };
}
