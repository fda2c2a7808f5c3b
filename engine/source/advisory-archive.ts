// osv-scanner 2.2 parses every advisory of an ecosystem into memory, which for npm takes more than a sandbox has. It is
// therefore given an archive of only the advisories that name a package in the lockfiles.
import { buffer } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { inflateRawSync } from 'node:zlib';
import { type Entry, fromBufferPromise, type ZipFile as ZipReader } from 'yauzl';
import { ZipFile as ZipWriter } from 'yazl';
import { z } from 'zod';

const MAX_ADVISORY_BYTES = 64 * 1024 ** 2;
const ENTRIES_PER_YIELD = 200;

const Advisory = z.object({
  affected: z.array(z.object({ package: z.object({ name: z.string() }).nullish() })).nullish(),
});

/** PyPI ignores letter case and the kind of separator. Elsewhere this only selects a few advisories too many. */
const normalizePackageName = (name: string) => name.toLowerCase().replace(/[-_.]+/g, '-');

/** A stream for each entry would take several times as long, over the 200,000 entries of the npm archive. */
async function readEntry(reader: ZipReader, archive: Buffer, entry: Entry): Promise<Buffer> {
  const { fileDataStart } = await reader.readLocalFileHeaderPromise(entry, { minimal: true });
  const data = archive.subarray(fileDataStart, fileDataStart + entry.compressedSize);
  return entry.isCompressed() ? inflateRawSync(data, { maxOutputLength: MAX_ADVISORY_BYTES }) : data;
}

export function createArchive(files: Iterable<[name: string, content: Buffer]>): Promise<Buffer> {
  const writer = new ZipWriter();
  for (const [name, content] of files) writer.addBuffer(content, name, { compress: false });
  writer.end();
  return buffer(writer.outputStream);
}

/** Returns an archive of the advisories in `archive` that affect one of `packageNames`. Throws if it is damaged. */
export async function filterAdvisories(archive: Buffer, packageNames: string[]): Promise<Buffer> {
  const names = new Set(packageNames.map(normalizePackageName));
  const reader = await fromBufferPromise(archive);
  const selected: [string, Buffer][] = [];
  for await (const entry of reader.eachEntry()) {
    // zlib frees the buffers of a synchronous call only when the event loop runs.
    if (reader.entriesRead % ENTRIES_PER_YIELD === 0) await setImmediate();
    if (!entry.fileName.endsWith('.json')) continue;
    const content = await readEntry(reader, archive, entry);
    const { affected } = Advisory.parse(JSON.parse(content.toString()));
    if (affected?.some((item) => names.has(normalizePackageName(item.package?.name ?? ''))))
      selected.push([entry.fileName, content]);
  }
  return createArchive(selected);
}
