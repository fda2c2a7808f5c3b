// Checks a lockfile against a generated archive of the size of npm's, and measures the peak memory of the analysis and
// of osv-scanner.
import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { mkdtempDisposable, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { createZipArchive, ZipEntry } from 'node:zlib';
import { SANDBOX_LIMITS } from '../../sandbox/drivers/driver.ts';
import { listProcessTree, readProcFile } from '../scale/usage.ts';
import { printTableHeading, printTableRow } from '../table.ts';

/** npm's archive had 214,057 advisories in January 2026. */
const ADVISORY_COUNT = 215_000;
const LOCKED_PACKAGE_COUNT = 2000;
const AFFECTED_PACKAGE_COUNT = 100;

function* generateAdvisories(): Generator<ZipEntry> {
  for (let index = 0; index < ADVISORY_COUNT; index++) {
    const id = `TEST-2030-${index}`;
    const origins = Array.from({ length: 14 }, (_, origin) => ({
      source: 'generator',
      sha256: hash('sha256', `${id} ${origin}`),
    }));
    const advisory = {
      id,
      modified: '2030-01-01T00:00:00Z',
      summary: `A flaw in package-${index}`,
      affected: [
        {
          package: { ecosystem: 'npm', name: `package-${index}` },
          ranges: [{ type: 'SEMVER', events: [{ introduced: '0' }, { fixed: '2.0.0' }] }],
        },
      ],
      database_specific: { origins },
    };
    yield ZipEntry.createSync(`${id}.json`, Buffer.from(JSON.stringify(advisory)));
  }
}

export async function measureAdvisories(): Promise<void> {
  await using directory = await mkdtempDisposable(join(tmpdir(), 'advisories-'));
  const archivePath = join(directory.path, 'all.zip');
  await pipeline(createZipArchive(generateAdvisories()), createWriteStream(archivePath));

  const run = promisify(execFile)(process.execPath, [
    `--max-old-space-size=${SANDBOX_LIMITS.heapMegabytes}`,
    join(import.meta.dirname, 'advisories-run.ts'),
    ...[archivePath, LOCKED_PACKAGE_COUNT, AFFECTED_PACKAGE_COUNT].map(String),
  ]);
  let scannerKilobytes = 0;
  const timer = setInterval(() => {
    for (const pid of listProcessTree(String(run.child.pid))) {
      const peak = /^Name:\s+osv-scanner.*VmHWM:\s+(\d+)/s.exec(readProcFile(`/proc/${pid}/status`))?.[1];
      scannerKilobytes = Math.max(scannerKilobytes, Number(peak ?? 0));
    }
  }, 20);
  const { findingCount, cpuSeconds, peakMegabytes } = JSON.parse(
    (await run.finally(() => clearInterval(timer))).stdout,
  );
  const megabytes = [(await stat(archivePath)).size / 1024 ** 2, peakMegabytes, scannerKilobytes / 1024];
  printTableHeading('Advisories', 'Archive', 'Peak of the analysis', 'Peak of osv-scanner', 'CPU seconds', 'Found');
  printTableRow(
    String(ADVISORY_COUNT),
    ...megabytes.map((size) => `${Math.round(size)} MB`),
    cpuSeconds.toFixed(1),
    `${findingCount} of ${AFFECTED_PACKAGE_COUNT}`,
  );
}
