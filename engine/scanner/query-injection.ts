import type { Proof, ProofStep } from '../../contracts/proof.ts';
import { generateNumber } from '../analysis/marker.ts';
import { findInOutput } from '../analysis/output-encoding.ts';
import type { Json } from '../analysis/request-builder.ts';
import { COMPARISONS, CONDITION_LANGUAGES, misspellFunctionName, QUERY_LANGUAGES } from '../proof/query-languages.ts';
import type { StepResult } from '../proof/replay.ts';
import type { InsertionPoint } from './insertion-point.ts';

/** Builds the suffix that injects `condition` after the input's value and leaves the rest of the query valid. */
export type PayloadTemplate = (condition: string) => string;

/** This syntax is valid in both SQL and XPath, so their checks share the first probe. */
export const createStringTemplate =
  (quote: string): PayloadTemplate =>
  (condition) =>
    `${quote} and ${condition} and ${quote}2${quote}=${quote}2`;
export const numericTemplate: PayloadTemplate = (condition) => ` and ${condition}`;

/** The order in which the true (`a`) and false (`b`) steps are stored for a manual replay. The verifier shuffles them. */
const STEP_ORDER = 'abbabaab';

/** Builds a proof of four true and `falseCount` false requests, interleaved, after `leadingSteps`. */
export function buildDifferentialProof(
  insertionPoint: InsertionPoint,
  [trueLabel, falseLabel]: [name: string, name: string],
  buildValue: (isTrue: boolean, index: number) => Json,
  assertion: Proof['assertion'],
  { leadingSteps = [], falseCount = 4 }: { leadingSteps?: ProofStep[]; falseCount?: number } = {},
) {
  const truthValues = [...STEP_ORDER.padEnd(4 + falseCount, 'b')].map((letter) => letter === 'a');
  const steps = truthValues.map((isTrue, index) =>
    insertionPoint.buildStep(`${isTrue ? trueLabel : falseLabel} ${index + 1}`, buildValue(isTrue, index)),
  );
  const getStepNames = (isTrue: boolean) =>
    steps.filter((_, index) => truthValues[index] === isTrue).map(({ name }) => name);
  return insertionPoint.target.buildProof([...leadingSteps, ...steps], {
    ...assertion,
    holds: getStepNames(true),
    fails: getStepNames(false),
  });
}

/** Returns, for each template, a suffix with invalid syntax and a valid one with the same characters. */
export function buildSyntaxPairs(language: keyof typeof COMPARISONS, templates: PayloadTemplate[]): [string, string][] {
  const { compare, malformed } = COMPARISONS[language];
  const number = generateNumber(4);
  return templates.map((template) => [template(malformed(number)), template(compare(number, number))]);
}

/**
 * Error-based detection: yields a proof for each pair whose first suffix causes a syntax error in the response and
 * whose second does not.
 */
export async function* detectBySyntaxError(
  insertionPoint: InsertionPoint,
  language: keyof typeof QUERY_LANGUAGES,
  suffixPairs: [string, string][],
) {
  const { syntaxError } = QUERY_LANGUAGES[language];
  const { metacharacterProbe, markerProbe } = await insertionPoint.profileParameter();
  if (![metacharacterProbe, markerProbe].some(({ response }) => findInOutput(syntaxError, response.text))) return;
  const causesSyntaxError = async (suffix: string) =>
    findInOutput(syntaxError, (await insertionPoint.sendProbe(insertionPoint.value + suffix)).response.text);
  for (const [invalidSuffix, validSuffix] of suffixPairs) {
    if ((await causesSyntaxError(validSuffix)) || !(await causesSyntaxError(invalidSuffix))) continue;
    const steps = [
      insertionPoint.buildStep('invalid syntax', insertionPoint.value + invalidSuffix),
      insertionPoint.buildStep('valid syntax', insertionPoint.value + validSuffix),
    ];
    yield insertionPoint.target.buildProof(steps, {
      kind: 'syntax-error',
      language,
      probe: 'invalid syntax',
      control: 'valid syntax',
    });
  }
}

/**
 * Yields a proof if the response to `buildValue(condition)` depends on the condition. An evaluated condition gives
 * another response than `invalidInputResult`, so one request rules out most inputs.
 */
export async function* proposeConditionProofs(
  insertionPoint: InsertionPoint,
  language: keyof typeof CONDITION_LANGUAGES,
  buildValue: (condition: string) => string,
  invalidInputResult: StepResult,
) {
  const { target, sendProbe } = insertionPoint;
  const syntax = CONDITION_LANGUAGES[language];
  const buildTrueCondition = (operand: number) => syntax.compare(operand, operand);
  const buildFalseCondition = (operand: number) => syntax.compare(operand, operand + 1);
  const baseOperand = 100 * generateNumber(2);
  const trueResult = await sendProbe(buildValue(buildTrueCondition(baseOperand)));
  if (await target.isSamePage(trueResult, invalidInputResult)) return;
  // When no row matches, true and false give the same response, but a query that cannot be parsed still differs.
  for (const buildNegativeCondition of [buildFalseCondition, ...('malformed' in syntax ? [syntax.malformed] : [])]) {
    if (await target.isSamePage(trueResult, await sendProbe(buildValue(buildNegativeCondition(baseOperand + 2)))))
      continue;
    // A response that depends only on the payload's syntax, such as a diff or another parser's error, is the same
    // for an unknown function.
    const unknownFunctionValue = buildValue(misspellFunctionName(buildTrueCondition(baseOperand + 5)));
    if (await target.isSamePage(trueResult, await sendProbe(unknownFunctionValue))) return;
    yield buildDifferentialProof(
      insertionPoint,
      ['true', buildNegativeCondition === buildFalseCondition ? 'false' : 'malformed'],
      (isTrue, index) =>
        buildValue((isTrue ? buildTrueCondition : buildNegativeCondition)(baseOperand + 11 * index + 5)),
      { kind: 'condition', language, unknown: 'unknown function' },
      { leadingSteps: [insertionPoint.buildStep('unknown function', unknownFunctionValue)] },
    );
  }
}

/**
 * Boolean-based detection: finds a template with which the response depends on a condition. Conditions are only ever
 * joined by AND.
 */
export async function* detectByCondition(
  insertionPoint: InsertionPoint,
  language: keyof typeof COMPARISONS,
  templates: PayloadTemplate[],
) {
  const { target, value, sendProbe } = insertionPoint;
  const { markerProbe, metacharacterProbe, affectsResponse, isSyntaxSensitive, isNumericOnly } =
    await insertionPoint.profileParameter();
  if ((!affectsResponse && !isSyntaxSensitive) || isNumericOnly || insertionPoint.hasKnownSink()) return;
  const invalidInputResult = isSyntaxSensitive ? metacharacterProbe : markerProbe;
  for (const template of templates) {
    const buildValue = (condition: string) => value + template(condition);
    // The checks for SQL and XPath share this probe.
    const plainResult = await sendProbe(buildValue(language === 'javascript' ? '2==2' : '2=2'));
    if (await target.isSamePage(plainResult, invalidInputResult)) continue;
    yield* proposeConditionProofs(insertionPoint, language, buildValue, invalidInputResult);
  }
}
