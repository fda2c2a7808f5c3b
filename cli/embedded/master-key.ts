import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { readFileIfExists, writePrivateFile } from './files.ts';

/**
 * Reads the data directory's master key, or generates it on first use. If `hasData`, a missing key is an error, since a
 * new one could not decrypt the data.
 */
export function loadMasterKey(dataDir: string, hasData: boolean): string {
  const file = join(dataDir, 'master.key');
  const stored = readFileIfExists(file)?.trim();
  if (stored === undefined && !hasData) {
    const key = randomBytes(32).toString('base64');
    writePrivateFile(file, `${key}\n`);
    return key;
  }
  if (stored && /^[A-Za-z0-9+/]{43}=$/.test(stored)) return stored;
  throw new Error(
    `${file} ${stored === undefined ? 'is missing' : 'does not contain 32 bytes in base64'}, and the stored credentials ` +
      'are encrypted with it. Restore it from a backup, or choose a new SERVICE_DATA_DIR.',
  );
}
