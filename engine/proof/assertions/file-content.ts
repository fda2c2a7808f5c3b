import { unescape as percentDecode } from 'node:querystring';
import { z } from 'zod';
import { findInOutput } from '../../analysis/output-encoding.ts';
import { assertProof, assertSameEndpoint, defineAssertion, type ProofPlan } from '../assertion.ts';

/** Files that exist on every system of their kind, contain no secret, and are never meant to be served. */
export const KNOWN_FILES = {
  passwd: { path: 'etc/passwd', content: /root:[x*!]?:0:0:/ },
  'proc/version': { path: 'proc/version', content: /Linux version \d+\.\d+/ },
  'win.ini': { path: 'windows/win.ini', content: /; for 16-bit app support/ },
  'web.xml': { path: 'WEB-INF/web.xml', content: /<web-app\b/ },
};
export type KnownFile = keyof typeof KNOWN_FILES;

/** Returns the first line of `file` if `text` contains it, in any output encoding. */
export const findFileContent = (file: KnownFile, text: string) => findInOutput(KNOWN_FILES[file].content, text);

/** Asserts that a step whose method may overwrite a file names only one that cannot be written. */
export function assertReadOnlyAccess(plan: ProofPlan, stepName: string, file: KnownFile) {
  const { method } = plan.getStep(stepName);
  assertProof(
    /GET|POST/.test(method) || file === 'proc/version',
    `Step "${stepName}" is a ${method}, so it may reference only the read-only file proc/version, not ${file}`,
  );
}

const referencesFile = (plan: ProofPlan, stepName: string, file: KnownFile) =>
  percentDecode(plan.getRequestText(stepName)).toLowerCase().includes(file);

/** The response contains a system file that the input referenced. */
export const fileContentAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('file-content'),
    file: z.enum(Object.keys(KNOWN_FILES) as [KnownFile]),
    via: z.enum(['path', 'xml-entity']),
    probe: z.string().describe('The step that names the file'),
    control: z.string().describe('The same request with other letters in place of the file’s name'),
  }),
  getFlawClass: ({ via }) => (via === 'path' ? 'path-traversal' : 'xml-external-entity'),
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ file, probe, control }) =>
    `the start of ${KNOWN_FILES[file].path} in the response to "${probe}", and not in the response to "${control}".`,

  validateProof({ file, via, probe, control }, plan) {
    assertSameEndpoint(plan, probe, control);
    assertProof(referencesFile(plan, probe, file), `Step "${probe}" does not reference the file ${file}`);
    assertProof(!referencesFile(plan, control, file), `Control "${control}" also references the file ${file}`);
    if (via === 'path') assertReadOnlyAccess(plan, probe, file);
    const probeText = percentDecode(plan.getRequestText(probe));
    const contentStep = plan.steps.find(({ name }) => findFileContent(file, plan.getRequestText(name)));
    assertProof(!contentStep, `Step "${contentStep?.name}" sends the content of ${file} itself`);
    assertProof(
      /<!ENTITY[^>]+SYSTEM/.test(probeText) === (via === 'xml-entity'),
      `"via" is "${via}", but step "${probe}" ${via === 'xml-entity' ? 'does not declare' : 'declares'} an external entity`,
    );
    assertProof(
      !/[;|`(&]\s*(?:cat|type|head|more)\s|load_file|read_file/i.test(probeText),
      `Step "${probe}" reads ${file} with a shell command or SQL function, not with a path`,
    );
    // A search for the bare file name may find an article that quotes the file; a search for a traversal path does
    // not.
    assertProof(
      via !== 'path' || /\.\.|\/\.\/|file:/.test(probeText),
      `Step "${probe}" must reference ${file} with a dot segment or a file: URL`,
    );
  },

  evaluateResponses({ file, probe, control }, { getResult }) {
    const { path } = KNOWN_FILES[file];
    const line = findFileContent(file, getResult(probe).response.text);
    assertProof(line, `The response to step "${probe}" does not contain ${path}`);
    assertProof(
      !findFileContent(file, getResult(control).response.text),
      `The response to control "${control}" also contains ${path}`,
    );
    return {
      evidence: `The response contained the server's ${path} ("${line}"). The same request for a file that does not exist did not.`,
      highlights: { [probe]: line, [control]: null },
    };
  },
});
