import { detectByArithmetic } from '../../scanner/arithmetic.ts';
import type { InputCheck } from '../../scanner/check.ts';
import { detectByDelay } from '../../scanner/timing.ts';

const COMMAND_PARAMETER_PATTERN =
  /cmd|command|exec|host|domain|server|process|(?<![a-z])(?:run|ping|ip|addr|args?|options?|script)(?![a-z])/i;
const SHELL_ERROR_PATTERN =
  /\b(?:ba|da)?sh: .{0,60}(?:not found|syntax error|unexpected)|not recognized as an internal|Command failed/i;

/**
 * Starts a second command whether the value is unquoted, single-quoted or double-quoted. It leaves the quotes balanced,
 * also if the last character is trimmed.
 */
const buildPolyglotPayload = (separator: string, command: string) =>
  `${separator}${command} '${separator}${command} '"${separator}${command} " `;

export const commandInjectionCheck: InputCheck = {
  id: 'command-injection',
  title: 'OS command injection',
  cwe: 'CWE-78',
  cvss: { score: 9.8, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H' },
  description:
    'The input becomes part of a shell command, so an attacker can run any program on the server, with the application’s privileges.',
  method:
    'The shell evaluates a multiplication whose product is in the response, or response times follow a short `sleep`.',
  remediation:
    'Start the program directly with a list of arguments, and no shell. Validate the value, and put `--` before it so that it cannot be parsed as an option.',
  budget: 110,
  scope: 'input',
  identifiesSink: true,
  storedValueUse: 'sink',
  isApplicable: ({ value }) => typeof value !== 'boolean',

  async *run(insertionPoint) {
    const { marker, metacharacterProbe, isNumericOnly } = await insertionPoint.profileParameter();
    if (isNumericOnly) return;
    // A separator truncates the first command. With the marker appended, its last argument names nothing that exists.
    const valuePrefix = `${insertionPoint.value}${marker}`;
    const isLikely =
      COMMAND_PARAMETER_PATTERN.test(insertionPoint.input.name) ||
      SHELL_ERROR_PATTERN.test(metacharacterProbe.response.text);
    const detectByEcho = (buildSuffix: (command: string) => string) =>
      detectByArithmetic(insertionPoint, 'shell', (product) => valuePrefix + buildSuffix(`echo ${product}`), [
        '$((%))',
      ]);

    yield* detectByEcho((command) => buildPolyglotPayload('|', command));
    if (isLikely) {
      for (const separator of [';', '\n']) yield* detectByEcho((command) => `${separator}${command} `);
      yield* detectByArithmetic(insertionPoint, 'shell', (command) => `${valuePrefix}&${command}&rem `, ['set /a %']);
    }
    yield* detectByDelay(
      insertionPoint,
      'shell',
      (seconds) => `${valuePrefix}$(sleep ${seconds})'$(sleep ${seconds})'z`,
    );
    if (isLikely) yield* detectByDelay(insertionPoint, 'shell', (seconds) => `${valuePrefix}|sleep ${seconds}\n: `);
  },
};
