import { isUtf8 } from 'node:buffer';
import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { type Entry, fromBufferPromise, type ZipFile } from 'yauzl';
import { type FileTree, SourceFailure } from '../../contracts/repository.ts';
import { getErrorMessage } from '../../lib/errors.ts';

const MIB = 1024 * 1024;
export const ZIP_LIMITS = { entries: 200_000, unpackedBytes: 1024 * MIB, ratio: 200 };
/** The compression ratio is not checked below this unpacked size. */
const RATIO_CHECK_MIN_BYTES = 10 * MIB;

const UNICODE_PATH_FIELD = 0x7075;

const isSymlink = (entry: Entry) => ((entry.externalFileAttributes >>> 16) & 0o170000) === 0o120000;
const NOT_SOURCE = /\/$|^__MACOSX\/|(^|\/)(\.git|node_modules)\/|(^|\/)\.DS_Store$/;

function throwZipError(error: unknown): never {
  throw error instanceof SourceFailure ? error : new SourceFailure(`The zip cannot be read: ${getErrorMessage(error)}`);
}

/** macOS and Info-ZIP write UTF-8 names without the flag that says so, and yauzl would read them as CP437. */
function getEntryPath({ fileName, fileNameRaw, extraFields }: Entry): string {
  const isDeclared = extraFields.some(({ id }) => id === UNICODE_PATH_FIELD);
  const path = !isDeclared && isUtf8(fileNameRaw) ? fileNameRaw.toString().replaceAll('\\', '/') : fileName;
  return path.replace(/^(\.\/)+/, '');
}

/** yauzl rejects absolute paths and `..`, and enforces each entry's declared size. */
async function readDirectory(bytes: Buffer) {
  const zip = await fromBufferPromise(bytes);
  if (zip.entryCount > ZIP_LIMITS.entries) throw new SourceFailure(`The zip has over ${ZIP_LIMITS.entries} entries`);
  const entries = new Map<string, Entry>();
  let unpackedBytes = 0;
  for await (const entry of zip.eachEntry()) {
    unpackedBytes += entry.uncompressedSize;
    if (isSymlink(entry) || NOT_SOURCE.test(entry.fileName)) continue;
    if (entry.isEncrypted()) throw new SourceFailure('The zip is encrypted');
    entries.set(getEntryPath(entry), entry);
  }
  if (unpackedBytes > ZIP_LIMITS.unpackedBytes) throw new SourceFailure('The zip unpacks to more than 1 GiB');
  if (unpackedBytes > Math.max(RATIO_CHECK_MIN_BYTES, bytes.length * ZIP_LIMITS.ratio)) {
    throw new SourceFailure(`The zip unpacks to more than ${ZIP_LIMITS.ratio} times its size`);
  }
  if (!entries.size) throw new SourceFailure('The zip contains no files');
  return { zip, entries: stripRootDirectory(zip, entries) };
}

/** A host's "Download ZIP" has the commit id as its comment, and all files under a directory such as `shop-main/`. */
function stripRootDirectory({ comment }: ZipFile, entries: Map<string, Entry>): Map<string, Entry> {
  const paths = [...entries.keys()];
  const rootDirectory = /^[0-9a-f]{40}$/.test(comment) && /^[^/]+-[^/]+\//.exec(paths[0] ?? '')?.[0];
  if (!rootDirectory || !paths.every((path) => path.startsWith(rootDirectory))) return entries;
  return new Map(Array.from(entries, ([path, entry]) => [path.slice(rootDirectory.length), entry]));
}

async function unpackEntry(zip: ZipFile, entry: Entry): Promise<Buffer> {
  const bytes = await buffer(await zip.openReadStreamPromise(entry));
  if (crc32(bytes) !== entry.crc32) throw new SourceFailure(`The zip is damaged at ${getEntryPath(entry)}`);
  return bytes;
}

/** Reads a zip's files from memory. Nothing is written to disk, and symbolic links are skipped. */
export async function openZip(bytes: Buffer): Promise<FileTree> {
  const { zip, entries } = await readDirectory(bytes).catch(throwZipError);
  return {
    list: async () => Array.from(entries, ([path, entry]) => ({ path, size: entry.uncompressedSize })),
    async *readMany(paths) {
      for (const path of paths) {
        const entry = entries.get(path);
        if (entry) yield { path, bytes: await unpackEntry(zip, entry).catch(throwZipError) };
      }
    },
    blame: async () => [],
  };
}
