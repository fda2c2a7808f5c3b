import { randomUUID } from 'node:crypto';
import { mkdir, rename, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { createHttpClient, HttpRequestError } from '../../../net/client.ts';
import { getIntegrationGuardOptions } from '../../inventory/repositories/access.ts';
import type { Core } from '../../platform/core.ts';

const DAY_MS = 24 * 60 * 60 * 1000;
const MAX_ARCHIVE_BYTES = 400 * 1024 ** 2;
const DOWNLOAD_TIMEOUT_MS = 5 * 60 * 1000;
const ZIP_END_SIGNATURE = Buffer.from('PK\x05\x06', 'latin1');

async function downloadArchive(core: Core, url: string, file: string, signal: AbortSignal): Promise<void> {
  const client = createHttpClient(getIntegrationGuardOptions(core));
  try {
    const { status, truncated, body } = await client.request({
      method: 'GET',
      url,
      timeoutMs: DOWNLOAD_TIMEOUT_MS,
      maxBodyBytes: MAX_ARCHIVE_BYTES,
      signal,
    });
    // A proxy's error page or half an archive must not replace a good copy.
    if (status !== 200 || truncated || !body.subarray(-65_557).includes(ZIP_END_SIGNATURE))
      throw new HttpRequestError('invalid', `The response had status ${status} and no complete archive`);
    const tempFile = `${file}.${randomUUID()}`;
    await mkdir(dirname(file), { recursive: true });
    await writeFile(tempFile, body);
    await rename(tempFile, file);
  } finally {
    await client.close();
  }
}

/** This worker's copy of an ecosystem's OSV archive, fetched again once it is a day old. Undefined if there is none. */
export async function getAdvisoryArchive(core: Core, ecosystem: string, signal: AbortSignal) {
  const { dataDir, advisoriesUrl } = core.config;
  const file = join(dataDir, 'advisories', ecosystem, 'all.zip');
  const getAgeInDays = () =>
    stat(file).then(
      ({ mtimeMs }) => Math.floor((Date.now() - mtimeMs) / DAY_MS),
      () => undefined,
    );
  if (advisoriesUrl && ((await getAgeInDays()) ?? 1) >= 1) {
    await downloadArchive(core, `${advisoriesUrl}/${ecosystem}/all.zip`, file, signal).catch((err) => {
      if (!(err instanceof HttpRequestError)) throw err;
      core.log.warn({ err, ecosystem }, 'The advisories could not be refreshed');
    });
  }
  const days = await getAgeInDays();
  return days === undefined ? undefined : { file, days };
}
