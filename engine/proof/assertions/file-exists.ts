import { z } from 'zod';
import { assertProof, defineAssertion } from '../assertion.ts';
import {
  assertGroupsDiffer,
  assertInterleavedGroups,
  createContentSampling,
  describeDifferentialResult,
  StepGroup,
  type StepGroups,
} from '../differential.ts';
import { getEnumKeys } from '../query-languages.ts';
import { assertReadOnlyAccess, KNOWN_FILES, type KnownFile } from './file-content.ts';

/**
 * Returns paths like that of `file` that do not exist. Each excludes another explanation of a difference: the first a
 * search for its words, the second a denylist of its name, the third a rule about the path's shape.
 */
export function listMissingPaths(file: KnownFile): [string, string, string] {
  const { path } = KNOWN_FILES[file];
  const [directory, name = ''] = path.split('/');
  return [`${directory}/-/${name}`, `${path}/${path}`, `${directory}/q${name.slice(1)}`];
}

/** The response depends on whether a file outside the application's directory exists, and does not contain it. */
export const fileExistsAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('file-exists'),
    file: z.enum(getEnumKeys(KNOWN_FILES)),
    holds: StepGroup.describe('Steps that name the file, each after another number of "./"'),
    fails: StepGroup.describe(`The same with each of ${listMissingPaths('passwd').join(', ')}, interleaved`),
  }),
  getFlawClass: () => 'path-traversal',
  getControlStepNames: ({ fails }) => fails.slice(0, 1),
  describeExpectedResult: ({ holds, fails }) => describeDifferentialResult({ holds, fails }),
  sampling: createContentSampling<StepGroups>(),

  validateProof({ file, holds, fails }, plan) {
    const { path } = KNOWN_FILES[file];
    const missingPaths = listMissingPaths(file);
    const pattern = new RegExp(
      `(?:\\./)+(?<path>${[...missingPaths, path].map((text) => RegExp.escape(text)).join('|')})`,
    );
    const listPaths = (names: string[]) =>
      new Set(names.map((name) => pattern.exec(plan.getRequestText(name))?.groups?.path));
    assertProof(
      listPaths(holds).symmetricDifference(new Set([path])).size === 0,
      `Steps ${holds.join(', ')} must all name ./${path}`,
    );
    assertProof(
      listPaths(fails).symmetricDifference(new Set(missingPaths)).size === 0,
      `Steps ${fails.join(', ')} must name each of ${missingPaths.join(', ')} after "./", and no other path`,
    );
    const listLengths = (names: string[]) => names.map((name) => plan.getRequestText(name).length);
    const [holdsLengths, failsLengths] = [listLengths(holds), listLengths(fails)];
    assertProof(
      Math.min(...failsLengths) <= Math.max(...holdsLengths) && Math.min(...holdsLengths) <= Math.max(...failsLengths),
      `The lengths of steps ${holds.join(', ')} must overlap those of steps ${fails.join(', ')}; add "./" to some`,
    );
    assertReadOnlyAccess(plan, holds[0] ?? '', file);
    assertInterleavedGroups(plan, { holds, fails }, pattern);
  },

  evaluateResponses: ({ file, holds, fails }, execution) => ({
    highlights: assertGroupsDiffer(execution, { holds, fails }),
    evidence: `${holds.length} requests that named the server's ${KNOWN_FILES[file].path} got one response, and ${fails.length} that named similar, nonexistent paths got another. The file's content was not returned.`,
    impact: {
      vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:L/I:N/A:N',
      description:
        'The input chooses a path on the server, and is not confined to the intended directory. An attacker can at least learn which files exist.',
    },
  }),
});
