// `npm run bundle` writes bin/ci-client.mjs. The file is committed, because GitHub runs an Action without building it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { getPackageRoot } from '../lib/portable/directories.js';

export async function bundleCiClient() {
  const { outputFiles, metafile } = await build({
    absWorkingDir: getPackageRoot(),
    entryPoints: ['cli/ci/main.ts'],
    bundle: true,
    platform: 'node',
    format: 'esm',
    // The newest `runs.using` that GitHub's runner accepts.
    target: 'node24',
    banner: { js: "// Assay's CI client, generated from cli/ci/main.ts by `npm run bundle`. Do not edit." },
    write: false,
    metafile: true,
  });
  return { text: outputFiles.map(({ text }) => text).join(''), inputPaths: Object.keys(metafile.inputs) };
}

if (import.meta.main) writeFileSync(join(getPackageRoot(), 'bin/ci-client.mjs'), (await bundleCiClient()).text);
