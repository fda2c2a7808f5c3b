import type { Transform } from 'node:stream';
import { constants, createBrotliDecompress, createUnzip, createZstdDecompress } from 'node:zlib';

// Flushing instead of finishing decodes the available part of a body that was truncated at the size limit.
const createUnzipStream = () => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
const DECODERS = new Map<string, () => Transform>([
  ['gzip', createUnzipStream],
  ['x-gzip', createUnzipStream],
  ['deflate', createUnzipStream],
  ['br', () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })],
  ['zstd', () => createZstdDecompress({ finishFlush: constants.ZSTD_e_flush })],
]);

/** Undoes a content encoding, up to `maxBytes` of output. Null when the encoding is unknown or the body is not in it. */
export async function decodeBody(encoding: string, body: Buffer, maxBytes: number) {
  const decoder = DECODERS.get(encoding.trim().toLowerCase())?.();
  if (!decoder) return null;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of decoder.end(body)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxBytes) break;
    }
  } catch {
    return null;
  }
  return { body: Buffer.concat(chunks, Math.min(size, maxBytes)), truncated: size > maxBytes };
}
