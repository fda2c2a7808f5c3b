import type { InputCheck } from '../../scanner/check.ts';
import type { InsertionPoint } from '../../scanner/insertion-point.ts';
import {
  buildDifferentialProof,
  buildSyntaxPairs,
  detectByCondition,
  detectBySyntaxError,
  type PayloadTemplate,
} from '../../scanner/query-injection.ts';

const createScriptStringTemplate =
  (quote: string): PayloadTemplate =>
  (condition) =>
    `${quote} && ${condition} && ${quote}2${quote}==${quote}2`;

/** `$in` with the input's baseline value matches no more documents than that value does, so it is safe on a write. */
async function* detectByOperator(insertionPoint: InsertionPoint) {
  const { target, input } = insertionPoint;
  const { affectsResponse, isNumericOnly } = await insertionPoint.profileParameter();
  const encoding = input.within?.chain?.at(-1)?.codec ?? input.within?.part ?? input.position;
  if (isNumericOnly || insertionPoint.hasKnownSink() || !['query', 'form', 'json'].includes(encoding)) return;
  // A sign-in returns the same response for every unknown username, and is where this vulnerability has the most
  // impact.
  if (!affectsResponse && encoding !== 'json' && target.endpoint.type !== 'auth-endpoint') return;
  const buildValue = (isValidOperator: boolean) => ({ [isValidOperator ? '$in' : '$ni']: [input.value] });
  const validOperatorResult = await insertionPoint.sendProbe(buildValue(true));
  if (
    !(await target.isSamePage(target.baseline, validOperatorResult)) ||
    (await target.isSamePage(validOperatorResult, await insertionPoint.sendProbe(buildValue(false))))
  )
    return;
  yield buildDifferentialProof(insertionPoint, ['operator', 'misspelt'], buildValue, { kind: 'query-operator' });
}

export const nosqlInjectionCheck: InputCheck = {
  id: 'nosql-injection',
  title: 'NoSQL injection',
  cwe: 'CWE-943',
  cvss: { score: 9.1, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:N' },
  description:
    'The input reaches a document database as part of the query, and not as a plain value. An attacker can match documents whose values they do not know, such as an account without its password.',
  method:
    'The operator `$in` is evaluated and a misspelt one is not, or the response depends on a condition in `$where`.',
  remediation:
    'Check that the value is a string or a number before it goes into a query, or wrap it in `$eq`. Never build `$where` or other server-side JavaScript from input.',
  budget: 150,
  scope: 'input',
  identifiesSink: true,
  storedValueUse: 'sink',
  isApplicable: ({ position }) => position !== 'header',

  async *run(insertionPoint) {
    yield* detectByOperator(insertionPoint);
    const templates = [`'`, `"`].map(createScriptStringTemplate);
    yield* detectBySyntaxError(insertionPoint, 'javascript', buildSyntaxPairs('javascript', templates));
    // If metacharacters do not change the response, only the single quote is tested, to save requests.
    const { isSyntaxSensitive } = await insertionPoint.profileParameter();
    yield* detectByCondition(insertionPoint, 'javascript', isSyntaxSensitive ? templates : templates.slice(0, 1));
  },
};
