// `npm run bench -- source [generated|django|wordpress|advisories]… [--seed N] [--cases N] [--verbose]`
import { parseArgs } from 'node:util';
import { printTableHeading, printTableRow } from '../table.ts';
import { measureAdvisories } from './advisories.ts';
import { generateCases, LANGUAGES, scoreCases } from './generator.ts';
import { findMislabelledCases } from './oracle.ts';
import { analysePackage, type PACKAGES } from './packages.ts';

interface Options {
  seed: string;
  cases: string;
  verbose: boolean;
}

const formatShare = (count: number, total: number) => `${count} of ${total} (${((100 * count) / total).toFixed(1)}%)`;

async function measureGeneratedCases({ seed, cases: caseCount, verbose }: Options): Promise<void> {
  printTableHeading('Language', 'True flows flagged (goal: 90%)', 'Safe cases flagged (goal: 2%)');
  for (const [name, language] of Object.entries(LANGUAGES)) {
    const cases = generateCases(language, Number(seed), Number(caseCount));
    const [mislabelled] = findMislabelledCases(language, cases);
    if (mislabelled) throw new Error(`Running this case contradicts its label:\n${mislabelled.text}`);
    const { vulnerableCount, safeCount, missed, falselyFlagged } = await scoreCases(cases);
    printTableRow(
      name,
      formatShare(vulnerableCount - missed.length, vulnerableCount),
      formatShare(falselyFlagged.length, safeCount),
    );
    for (const { isVulnerable, parts } of verbose ? [...missed, ...falselyFlagged] : [])
      console.error(isVulnerable ? 'Missed:' : 'Flagged:', JSON.stringify(parts));
  }
}

async function measurePackage(name: keyof typeof PACKAGES): Promise<void> {
  const { lineCount, routeCount, unfinished, cpuSeconds, findings } = await analysePackage(name);
  printTableHeading('Package', 'Lines', 'Routes', 'Files not analysed completely', 'CPU seconds', 'Findings');
  printTableRow(
    name,
    ...[lineCount, routeCount, unfinished.length, Math.round(cpuSeconds), findings.length].map(String),
  );
  for (const { rule, place, evidence } of findings)
    console.log(`\n${rule} at ${place.file}:${place.startLine}\n${evidence}`);
}

const PARTS: Record<string, (options: Options) => Promise<void>> = {
  generated: measureGeneratedCases,
  django: () => measurePackage('django'),
  wordpress: () => measurePackage('wordpress'),
  advisories: measureAdvisories,
};

export async function runBenchmark(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      seed: { type: 'string', default: '1' },
      cases: { type: 'string', default: '2000' },
      verbose: { type: 'boolean', default: false },
    },
  });
  for (const name of positionals.length ? positionals : Object.keys(PARTS)) {
    if (!Object.hasOwn(PARTS, name))
      throw new Error(`There is no part "${name}". Choose from: ${Object.keys(PARTS).join(', ')}.`);
    await PARTS[name]?.(values);
  }
}
