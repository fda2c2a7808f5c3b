// Everything that Assay stores, prints or sends to others, as bytes to search.
import { execFile } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import type Docker from 'dockerode';
import { extractText } from 'unpdf';
import { ReportFormat } from '../../contracts/rest/pentests.ts';
import type { Core } from '../../core/platform/core.ts';
import { listSandboxContainers } from './kill-targets.ts';

/** Concatenates every string and byte array in `value`, so that no serialization hides a secret. */
export function flattenToBytes(value: unknown): Buffer {
  if (value instanceof Uint8Array || typeof value === 'string') return Buffer.from(value);
  return Buffer.concat(
    Object.entries(value ?? {}).flatMap(([key, item]) => [flattenToBytes(`\n${key}=`), flattenToBytes(item)]),
  );
}

export async function dumpDatabase({ config }: Core): Promise<Buffer> {
  return (await promisify(execFile)('pg_dump', [config.databaseUrl], { encoding: 'buffer', maxBuffer: 2 ** 31 }))
    .stdout;
}

export async function dumpWorkflowHistories({ temporal }: Core): Promise<Buffer> {
  const workflows = temporal.workflow.list().intoHistories();
  return Buffer.concat(await Array.fromAsync(workflows, ({ history }) => flattenToBytes(history)));
}

/**
 * Returns one artifact for each report format. A PDF's text is compressed and wrapped, so it is extracted and joined.
 */
export async function downloadReports(
  baseUrl: string,
  runs: { id: string; key: string }[],
): Promise<Record<string, Buffer>> {
  const artifacts: Record<string, Buffer> = {};
  for (const format of ReportFormat.options) {
    const files = [];
    for (const { id, key } of runs) {
      const response = await fetch(`${baseUrl}/pentests/${id}/report?format=${format}`, {
        headers: { 'x-api-key': key },
      });
      if (!response.ok) throw new Error(`A ${format} report request failed: ${await response.text()}`);
      const file = await response.bytes();
      files.push(Buffer.from(file));
      if (format === 'pdf') files.push((await extractText(file, { mergePages: true })).text.replace(/\s/g, ''));
    }
    artifacts[`the ${format} reports`] = flattenToBytes(files);
  }
  return artifacts;
}

/** Containers are removed on exit, so their metadata is recorded while they run. */
export function watchContainers(docker: Docker) {
  const metadataById = new Map<string, unknown>();
  let isWatching = true;
  async function inspectContainers() {
    for (const { Id, ImageID } of await listSandboxContainers(docker)) {
      if (!metadataById.has(Id)) metadataById.set(Id, await docker.getContainer(Id).inspect());
      const image = docker.getImage(ImageID);
      if (!metadataById.has(ImageID)) metadataById.set(ImageID, [await image.inspect(), await image.history()]);
    }
  }
  const loop = (async () => {
    while (isWatching) await Promise.allSettled([inspectContainers(), delay(400)]);
  })();
  return {
    getMetadata: () => flattenToBytes([...metadataById.values()]),
    async stop() {
      isWatching = false;
      await loop;
    },
  };
}
