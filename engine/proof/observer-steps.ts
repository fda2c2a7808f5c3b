import type { Proof, ProofStep } from '../../contracts/proof.ts';
import { decodeRequestText, isWriteRequest } from '../analysis/request-text.ts';
import { assertProof } from './assertion.ts';
import type { StepResult } from './replay.ts';

/** The kinds of assertion that can be evaluated on the response to a later read of a stored value. */
const SECOND_ORDER_KINDS = ['condition', 'delay', 'evaluated', 'filter-escape', 'syntax-error'];

/** Asserts that either no step sets `observesPrevious`, or the same read follows every step of the assertion. */
export function validateObserverSteps(steps: ProofStep[], { kind, ...fields }: Proof['assertion']) {
  const observers = steps.filter(({ observesPrevious }) => observesPrevious);
  if (observers.length === 0) return;
  assertProof(
    SECOND_ORDER_KINDS.includes(kind),
    `"observesPrevious" is allowed for the kinds ${SECOND_ORDER_KINDS.join(', ')}, not for "${kind}"`,
  );
  assertProof(
    new Set(observers.map((step) => `${step.role} ${decodeRequestText(step)}`)).size === 1 &&
      !observers.some(isWriteRequest),
    `Steps ${observers.map(({ name }) => name).join(', ')} set "observesPrevious", so they must send the same read-only request`,
  );
  const assertedNames = Object.values(fields).flat();
  const unobservedStep = steps.find(
    ({ name }, index) => assertedNames.includes(name) && !steps[index + 1]?.observesPrevious,
  );
  assertProof(!unobservedStep, `Step "${unobservedStep?.name}" must be followed by a step with "observesPrevious"`);
}

/** Gives each step that is followed by one with `observesPrevious` the response to that step. */
export const applyObserverResponses = (results: StepResult[]): StepResult[] =>
  results.map((result, index) => {
    const next = results[index + 1];
    return next?.step.observesPrevious ? { ...result, response: next.response } : result;
  });

/** Returns a sentence that names the request whose responses the assertion was evaluated on, or ''. */
export function describeObserver(steps: ProofStep[]): string {
  const observer = steps.find(({ observesPrevious }) => observesPrevious);
  if (!observer) return '';
  const path = new URL(observer.url).pathname.replace(/__assay_\w+?__/g, '{id}');
  return ` The input is stored and used later, so each response is that of the ${observer.method} ${path} that follows the step.`;
}
