import type { InputCheck } from '../../scanner/check.ts';
import type { InsertionPoint } from '../../scanner/insertion-point.ts';
import {
  buildSyntaxPairs,
  createStringTemplate,
  detectByCondition,
  detectBySyntaxError,
  numericTemplate,
  type PayloadTemplate,
} from '../../scanner/query-injection.ts';
import { detectByDelay } from '../../scanner/timing.ts';

const UNQUOTED_VALUE_PATTERN = /^[\d.'"-]+$|^(?:true|false)$/i;

const likePatternTemplate: PayloadTemplate = (condition) => `%' and ${condition} and '%'='`;
/** For a text that is being stored, which strict databases will not join by AND. In a WHERE it matches no row. */
const storedValueTemplate: PayloadTemplate = (condition) => `' is null and ${condition} and '2'='3`;
const orderByTemplate: PayloadTemplate = (condition) => `,(case when ${condition} then 1 end)`;

/** No template ends in a comment, which could remove the WHERE clause of a statement that writes. */
async function selectTemplates({ value, input, profileParameter }: InsertionPoint): Promise<PayloadTemplate[]> {
  const { isSyntaxSensitive } = await profileParameter();
  const isUnquoted = UNQUOTED_VALUE_PATTERN.test(value);
  const isColumn = /sort|order|col|field|group/i.test(input.name);
  return [
    ...(isUnquoted || isSyntaxSensitive || isColumn ? [numericTemplate] : []),
    createStringTemplate(`'`),
    ...(isUnquoted ? [] : [likePatternTemplate]),
    createStringTemplate(`"`),
    ...(isSyntaxSensitive ? [storedValueTemplate] : []),
    ...(isColumn ? [orderByTemplate] : []),
  ];
}

/** For MySQL and PostgreSQL. As a derived table, each sleeps once regardless of the row count. */
const SLEEP_CONDITIONS = [
  (seconds: string) => `(SELECT s FROM (SELECT SLEEP(${seconds}) s)a)=0`,
  (seconds: string) => `(SELECT 1 FROM pg_sleep(${seconds}))=1`,
];

/**
 * One copy of the condition is evaluated whether the value is unquoted, single-quoted or double-quoted; the others
 * become a comment or a string.
 */
const polyglotTemplate: PayloadTemplate = (condition) =>
  ` and ${condition}/*' and ${condition} and '2'<>'" and ${condition} and "2"<>"*/`;

export const sqlInjectionCheck: InputCheck = {
  id: 'sql-injection',
  title: 'SQL injection',
  cwe: 'CWE-89',
  cvss: { score: 9.8, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H' },
  description:
    'The input becomes part of an SQL statement, so an attacker can read or change anything that the application’s database account can.',
  method:
    'A syntax error that disappears with a matching quote (error-based), a response that depends on a condition (boolean-based), or response times that follow a short delay (time-based: MySQL, MariaDB and PostgreSQL).',
  remediation:
    'Pass the value as a bound parameter and never concatenate it into the statement’s text. Where a name is needed, such as a column to sort by, choose it from an allowlist.',
  budget: 200,
  scope: 'input',
  identifiesSink: true,
  storedValueUse: 'sink',
  isApplicable: () => true,

  async *run(insertionPoint) {
    const templates = await selectTemplates(insertionPoint);
    yield* detectBySyntaxError(insertionPoint, 'sql', [
      [`'`, `''`],
      [`"`, `""`],
      ...buildSyntaxPairs('sql', templates),
    ]);
    yield* detectByCondition(insertionPoint, 'sql', templates);
    // If no probe changes the response, a filter may be silently dropping requests with quotes, so a payload without
    // quotes is added.
    const { affectsResponse, isSyntaxSensitive } = await insertionPoint.profileParameter();
    for (const template of UNQUOTED_VALUE_PATTERN.test(insertionPoint.value) && !affectsResponse && !isSyntaxSensitive
      ? [polyglotTemplate, numericTemplate]
      : [polyglotTemplate]) {
      for (const buildSleepCondition of SLEEP_CONDITIONS)
        yield* detectByDelay(
          insertionPoint,
          'sql',
          (seconds) => insertionPoint.value + template(buildSleepCondition(seconds)),
        );
    }
  },
};
