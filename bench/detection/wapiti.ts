import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, readFile } from 'node:fs/promises';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { z } from 'zod';
import { CLASS_NAMES, VULNERABILITY_CLASSES } from './classes.ts';
import type { BenchScanner } from './measure.ts';
import type { ScannerFinding } from './score.ts';

const Report = z.object({ vulnerabilities: z.record(z.string(), z.array(z.object({ path: z.string() }))) });

export function readWapitiReport(json: string): ScannerFinding[] {
  const { vulnerabilities } = Report.parse(JSON.parse(json));
  return CLASS_NAMES.flatMap((name) =>
    (VULNERABILITY_CLASSES[name].wapiti?.categories ?? [])
      .flatMap((category) => vulnerabilities[category] ?? [])
      .map(({ path }) => ({ class: name, path })),
  );
}

/** Undefined when there is no `wapiti` on PATH. */
export function getWapitiVersion(): string | undefined {
  const { error, status, stdout, stderr } = spawnSync('wapiti', ['--version'], { encoding: 'utf8' });
  if (error && 'code' in error && error.code === 'ENOENT') return undefined;
  if (status !== 0) throw new Error(`wapiti does not start: ${error?.message ?? stderr}`);
  return stdout.trim().split('\n').at(-1);
}

/**
 * Wapiti has no limit on a whole run. Its crawl takes one, and an interrupt during an attack makes it ask what to do:
 * "r" stops and writes the report. At any other moment an interrupt would lose the report.
 */
async function runWapiti(args: string[], cwd: string, timeoutSeconds?: number) {
  const limit = timeoutSeconds ? ['--max-scan-time', String(timeoutSeconds)] : [];
  const child = spawn('wapiti', [...args, ...limit], { cwd, env: { ...process.env, PYTHONUNBUFFERED: '1' } });
  child.stdin.on('error', () => {}).end('r\n');
  const deadline = performance.now() + (timeoutSeconds ?? Number.POSITIVE_INFINITY) * 1000;
  let isAttacking = false;
  let log = '';
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => {
      log = `${log}${line}\n`.slice(-2000);
      if (line.includes('[*] Launching module')) isAttacking = true;
      if (line.includes('[*] Generating report')) isAttacking = false;
    });
  }
  const timer = setInterval(() => {
    if (isAttacking && !child.killed && performance.now() > deadline) child.kill('SIGINT');
  }, 100);
  await once(child, 'close').finally(() => clearInterval(timer));
  return { log, stopped: child.killed };
}

export function createWapitiScanner(directory: string, timeoutSeconds?: number): BenchScanner {
  return {
    name: 'wapiti',
    covers: (name) => VULNERABILITY_CLASSES[name].wapiti !== undefined,
    async scan({ url, key }, classes) {
      // By default, Wapiti's probes refer to its maintainers' callback server. This local server replaces it.
      await using sink = http.createServer((_request, response) => response.writeHead(404).end());
      await once(sink.listen(0, '127.0.0.1'), 'listening');
      const session = await mkdtemp(join(directory, 'wapiti-'));
      const report = join(session, 'report.json');
      const args = [
        ['--url', url.href],
        ['--module', classes.flatMap((name) => VULNERABILITY_CLASSES[name].wapiti?.modules ?? []).join(',')],
        ['--format', 'json', '--output', report, '--store-session', session],
        ['--no-bugreport', '--endpoint', `http://127.0.0.1:${(sink.address() as AddressInfo).port}/`],
        key.wapitiArgs.map((arg) => arg.replaceAll('{origin}', url.origin)),
      ].flat();
      const { log, stopped } = await runWapiti(args, session, timeoutSeconds);
      if (!existsSync(report)) throw new Error(`wapiti wrote no report:\n${log}`);
      return {
        findings: readWapitiReport(await readFile(report, 'utf8')),
        unfinished: stopped ? `stopped at the limit of ${timeoutSeconds} s` : undefined,
      };
    },
  };
}
