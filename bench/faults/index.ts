// Scans and retests a vulnerable application while one fault begins at a random request, and stays or ends.
import { parseArgs } from 'node:util';
import { printTableHeading, printTableRow } from '../table.ts';
import { runFaultCases } from './scan.ts';

export async function runBenchmark(args: string[]) {
  const { values } = parseArgs({
    args,
    options: { cases: { type: 'string', default: '200' }, seed: { type: 'string', default: '1' } },
  });
  const cases = await runFaultCases(Number(values.cases), Number(values.seed));
  const outcomes = ['found all', 'incomplete', 'missed'];
  printTableHeading('Fault', 'Ends', ...outcomes, 'retest said fixed');
  const groups = Map.groupBy(cases, ({ fault, length }) => `${fault} ${length === null ? 'no' : 'yes'}`);
  for (const [key, group] of [...groups].sort(([a], [b]) => a.localeCompare(b))) {
    const counts = outcomes.map((expected) => group.filter(({ outcome }) => outcome === expected).length);
    printTableRow(
      ...key.split(' '),
      ...[...counts, group.filter(({ isRetestFixed }) => isRetestFixed).length].map(String),
    );
  }
  const failures = cases.filter(({ outcome, isRetestFixed }) => outcome === 'missed' || isRetestFixed);
  if (failures.length > 0) throw new Error(`These cases gave a wrong result: ${JSON.stringify(failures)}`);
}
