// Crosses each injection check with each insertion point and each kind of CSRF token. `--pairs` gives each check and
// insertion point one kind in rotation, and `--only REGEX` selects cases by check, insertion point or token.
import { parseArgs } from 'node:util';
import { printTableHeading, printTableRow } from '../table.ts';
import { listCases } from './application.ts';
import { type ReachResult, runReachCases } from './scan.ts';

const MIN_FOUND_SHARE = 0.98;
/** Each batch is an application of its own, so that its pages stay small. */
const BATCH_SIZE = 60;

function printResults(label: string, results: ReachResult[]) {
  const counts = (['isFound', 'isFoundOnSafeTwin', 'isCurlWorking'] as const).map(
    (key) => results.filter((result) => result[key]).length,
  );
  printTableRow(label, ...[results.length, ...counts].map(String));
}

export async function runBenchmark(args: string[]) {
  const { values } = parseArgs({
    args,
    options: { pairs: { type: 'boolean' }, only: { type: 'string', default: '' } },
  });
  const cases = listCases(!values.pairs).filter(({ sink, location, tokenKind }) =>
    new RegExp(values.only).test(`${sink.checkId} ${location.id} ${tokenKind.id}`),
  );
  const results: ReachResult[] = [];
  for (let offset = 0; offset < cases.length; offset += BATCH_SIZE) {
    const batch = await runReachCases(cases.slice(offset, offset + BATCH_SIZE));
    results.push(...batch);
    for (const { name, isFound, isFoundOnSafeTwin, isCurlWorking } of batch) {
      if (!isCurlWorking) console.error(`${isFound ? 'curl failed' : 'Missed'}: ${name}`);
      if (isFoundOnSafeTwin) console.error(`False positive: ${name}`);
    }
  }
  printTableHeading('Insertion point', 'cases', 'found', 'found on the safe twin', 'curl works');
  for (const [id, group] of Map.groupBy(results, ({ reachCase }) => reachCase.location.id)) printResults(id, group);
  printResults('all', results);
  const found = results.filter(({ isFound }) => isFound);
  if (found.length < MIN_FOUND_SHARE * results.length)
    throw new Error(`Only ${found.length} of ${results.length} cases were found`);
  if (results.some(({ isFoundOnSafeTwin }) => isFoundOnSafeTwin) || found.some(({ isCurlWorking }) => !isCurlWorking))
    throw new Error('A safe twin had a finding, or a curl command failed');
}
