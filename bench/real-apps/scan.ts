import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import type { Instance } from './instance.ts';
import type { Command } from './runtime/command.ts';

const ASSAY_PATH = join(import.meta.dirname, '../../bin/assay.js');

/** The time that a scan gets beyond `maxSeconds`, for its start, its clean-up and its report. */
const GRACE_SECONDS = 300;

/** The part of `assay scan --json` that the benchmark reads. */
const ScanOutput = z.object({
  pentest: z.object({
    status: z.string(),
    coverage: z.object({ complete: z.boolean(), tested: z.int(), total: z.int() }),
    writes: z
      .object({ leftBehind: z.array(z.object({ url: z.string().nullish() })), modified: z.array(z.unknown()) })
      .nullish(),
  }),
  issues: z.array(
    z.object({
      name: z.string(),
      severity: z.string(),
      status: z.string(),
      cwe: z.string().nullable(),
      endpoint: z.string().nullable(),
      parameter: z.string().nullable(),
    }),
  ),
});
export type ScanOutput = z.infer<typeof ScanOutput>;

export interface ScanSettings {
  environment: 'production' | 'staging' | 'disposable';
  maxSeconds: number;
  /** Requests per second. Defaults to the rate of `environment`. */
  rate?: number;
  disabledChecks?: string[];
}

export interface RunningScan {
  isRunning(): boolean;
  sendSignal(signal: NodeJS.Signals): void;
  /** Resolves when the command exits: to its result, or to `undefined` if it printed none. */
  waitForOutput(): Promise<ScanOutput | undefined>;
}

export async function writeScanConfig(instance: Instance, settings: ScanSettings, path: string): Promise<void> {
  const { environment, maxSeconds, rate, disabledChecks } = settings;
  const limits = { maxDurationSeconds: maxSeconds, requestsPerSecond: rate };
  const config = { environment, ...limits, disabledChecks, ...instance.targetConfig };
  await writeFile(path, JSON.stringify(config, null, 2));
}

/** The command that scans `instance` from inside its namespace. All scans of one instance share a data directory. */
export function getScanCommand({ host, url }: Instance, configPath: string): Command {
  const dataDirectory = join(host.directories.root, 'assay');
  const env = ['env', '-u', 'DATABASE_URL', '-u', 'TEMPORAL_ADDRESS', `SERVICE_DATA_DIR=${dataDirectory}`];
  return [...host.enterCommand, ...env, process.execPath, ASSAY_PATH, 'scan', url, '--config', configPath, '--json'];
}

/** Starts `assay scan`, which writes `${outputPrefix}.json`, `.log` and `.html`. */
export async function startScan(
  instance: Instance,
  settings: ScanSettings,
  outputPrefix: string,
): Promise<RunningScan> {
  const configPath = `${outputPrefix}-config.json`;
  await writeScanConfig(instance, settings, configPath);
  const outputFiles = [openSync(`${outputPrefix}.json`, 'w'), openSync(`${outputPrefix}.log`, 'w')];
  // `--pdeathsig` ends the scan if the benchmark is killed.
  const args = ['--pdeathsig=KILL', ...getScanCommand(instance, configPath), '--report', `${outputPrefix}.html`];
  const child = spawn('setpriv', args, {
    stdio: ['ignore', ...outputFiles],
    timeout: (settings.maxSeconds + GRACE_SECONDS) * 1000,
    killSignal: 'SIGKILL',
    detached: true,
  });
  outputFiles.forEach(closeSync);
  const exited = once(child, 'exit');
  return {
    isRunning: () => child.exitCode === null && child.signalCode === null,
    sendSignal: (signal) => void child.kill(signal),
    async waitForOutput() {
      await exited;
      const json = await readFile(`${outputPrefix}.json`, 'utf8');
      return json.trim() ? ScanOutput.parse(JSON.parse(json)) : undefined;
    },
  };
}
