import { buffer } from 'node:stream/consumers';
import { ZipFile } from 'yazl';

/** A zip of the files; a value can be `[content, options]`, with yazl's options. */
export function createZip(files): Promise<Buffer> {
  const zip = new ZipFile();
  for (const [path, value] of Object.entries(files)) {
    const [content, options] = Array.isArray(value) ? value : [value];
    zip.addBuffer(Buffer.from(content), path, options);
  }
  zip.end();
  return buffer(zip.outputStream);
}
