// Measures Assay and Wapiti against answer keys. docs/benchmarks/detection.md has the method.
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { createAssayScanner } from './assay.ts';
import { formatMisclassifications, formatTable, replaceControlCharacters } from './format.ts';
import { type BenchScanner, type BenchTarget, measureScanner, type ScannerRun } from './measure.ts';
import { summarizeRuns } from './summary.ts';
import { createRunningTarget, createShopTarget } from './targets.ts';
import { createWapitiScanner, getWapitiVersion } from './wapiti.ts';

interface Options {
  config?: string;
  only?: 'assay' | 'wapiti';
  wapitiSeconds?: number;
  missed?: boolean;
  json?: boolean;
}

function parseSeconds(value: string): number {
  if (!/^[1-9]\d*$/.test(value)) throw new InvalidArgumentError('Give a whole number of seconds, 1 or more.');
  return Number(value);
}

async function chooseTargets(directory: string, pairs: string[], { config }: Options): Promise<BenchTarget[]> {
  if (pairs.length === 0) {
    if (config) throw new Error('--config needs a target: the sample shop brings its own.');
    return [createShopTarget(directory, false), createShopTarget(directory, true)];
  }
  const targets: BenchTarget[] = [];
  for (let i = 0; i < pairs.length; i += 2) {
    const [url = '', keyFile] = pairs.slice(i);
    if (!keyFile) throw new Error(`${url} has no answer key. Give each target as URL KEY.`);
    targets.push(await createRunningTarget(directory, url, keyFile, config));
  }
  return targets;
}

async function compareScanners(pairs: string[], options: Options): Promise<void> {
  await using directory = await mkdtempDisposable(join(tmpdir(), 'assay-bench-'));
  const targets = await chooseTargets(directory.path, pairs, options);
  const model = process.env.SERVICE_MODEL || null;
  const wapiti = options.only === 'assay' ? undefined : getWapitiVersion();
  if (!wapiti && options.only === 'wapiti') throw new Error('There is no wapiti on PATH.');
  if (!wapiti && !options.only) console.error('There is no wapiti on PATH: measuring Assay alone.');
  const scanners: BenchScanner[] = [
    ...(options.only === 'wapiti' ? [] : [createAssayScanner(directory.path)]),
    ...(wapiti ? [createWapitiScanner(directory.path, options.wapitiSeconds)] : []),
  ];

  const runs: ScannerRun[] = [];
  for (const target of targets) {
    for (const scanner of scanners) {
      console.error(`Scanning ${target.name} with ${scanner.name}`);
      const result = await measureScanner(scanner, target);
      if (result) runs.push(result);
    }
  }

  const rows = summarizeRuns(runs);
  if (options.json) return console.log(JSON.stringify({ model, wapiti: wapiti ?? null, rows, runs }, null, 2));
  const lines = [
    `Model: ${model ?? 'none'}. Wapiti: ${wapiti ?? 'not run'}.`,
    '',
    ...formatTable(rows, runs),
    ...(options.missed ? formatMisclassifications(runs) : []),
  ];
  console.log(replaceControlCharacters(lines.join('\n')));
}

export async function runBenchmark(args: string[]): Promise<void> {
  await new Command('npm run bench -- detection')
    .argument('[URL KEY...]', 'local apps, each with its answer key (default: the sample shop and its fixed version)')
    .option('--config <file>', 'the config for assay scan (default: disposable, rate limit lifted, signed out)')
    .addOption(new Option('--only <scanner>', 'run one scanner').choices(['assay', 'wapiti']))
    .option('--wapiti-seconds <n>', 'stop Wapiti after this long on each target', parseSeconds)
    .option('--missed', 'list the missed cases and the false positives')
    .option('--json', 'print the figures and every path as JSON')
    .action(compareScanners)
    .parseAsync(args, { from: 'user' })
    .catch((error: Error) => {
      console.error(replaceControlCharacters(error.message));
      process.exitCode = 2;
    });
}
