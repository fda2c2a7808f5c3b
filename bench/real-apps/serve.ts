import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Application } from './application.ts';
import { getApplication } from './applications.ts';
import { diffSnapshots } from './diff/diff.ts';
import { formatDiff } from './diff/format.ts';
import type { Snapshot } from './diff/snapshot.ts';
import { startInstance, takeSnapshot } from './instance.ts';
import { getDirectories } from './runtime/host.ts';
import { getScanCommand, type ScanSettings, writeScanConfig } from './scan.ts';

const BASELINE_FILE = 'baseline.json';

interface StoredBaseline {
  application: string;
  baseline: Snapshot;
}

function formatCommand(words: string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' ');
}

/** Runs `application` until SIGINT or SIGTERM, and prints the commands for working with it. */
export async function serveApplication(application: Application, settings: ScanSettings): Promise<void> {
  const instance = await startInstance(application);
  try {
    const { root, accessLog } = instance.host.directories;
    const configPath = join(root, 'assay.json');
    await writeScanConfig(instance, settings, configPath);
    const stored: StoredBaseline = { application: application.name, baseline: instance.baseline };
    await writeFile(join(root, BASELINE_FILE), JSON.stringify(stored));
    const benchmarkCommand = [process.execPath, join(import.meta.dirname, '../main.ts'), 'real-apps'];
    console.log(`URL:        ${instance.url}`);
    console.log(`Enter:      ${formatCommand(instance.host.enterCommand)}`);
    console.log(`Config:     ${configPath}`);
    console.log(`Access log: ${accessLog}`);
    console.log(`Scan:       ${formatCommand(getScanCommand(instance, configPath))}`);
    console.log(`Diff:       ${formatCommand([...benchmarkCommand, '--diff', root])}`);
    console.log(`Stop:       Ctrl-C, or kill ${process.pid}`);
    await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  } finally {
    await instance.stop();
  }
}

/** Prints how the instance that `serveApplication` runs in `rootDirectory` differs from its baseline. */
export async function printCurrentDiff(rootDirectory: string): Promise<void> {
  const baselinePath = join(rootDirectory, BASELINE_FILE);
  if (!existsSync(baselinePath))
    throw new Error(`--diff: "${rootDirectory}" is not the directory of a running --serve`);
  const stored: StoredBaseline = JSON.parse(await readFile(baselinePath, 'utf8'));
  const application = getApplication(stored.application);
  const snapshot = await takeSnapshot(application, getDirectories(rootDirectory));
  const diff = diffSnapshots(stored.baseline, snapshot, application.diffRules);
  console.log(formatDiff(diff, Number.POSITIVE_INFINITY).join('\n'));
}
