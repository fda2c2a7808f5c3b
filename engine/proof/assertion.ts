import type { z } from 'zod';
import type { ProofStep } from '../../contracts/proof.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import type { IssuedCookie, TargetClient } from '../client/client.ts';
import type { StepResult } from './replay.ts';

/** A proof before it is executed. */
export interface ProofPlan extends Pick<TargetClient, 'roles'> {
  getStep(name: string): ProofStep;
  /** Returns the request of the step `name` as one decoded string. */
  getRequestText(name: string): string;
  steps: ProofStep[];
  /** All of the app's endpoints. */
  surface: EndpointSpec[];
}

/** A proof after its replay. `buildGetStep` and `getRequestText` now include the captured values. */
export interface ProofExecution extends ProofPlan, Pick<TargetClient, 'isAuthenticationRequired'> {
  getResult(name: string): StepResult;
  nonce: string;
  /**
   * The proof belongs to a stored finding. Its retest asks only whether the access still succeeds, because the evidence
   * that it is unintended, such as a link or a sibling route, can disappear without a fix.
   */
  isRetest: boolean;
  /** Returns the session of the step's role: the names of its headers, and the cookies that the application set. */
  getSession(name: string): { headers: string[]; cookies: IssuedCookie[] };
}

export interface Evidence {
  /** What the replay showed, in a sentence or two. */
  evidence: string;
  /** The steps to display, each with the response text to highlight, or null where only the status is relevant. */
  highlights: Record<string, string | null>;
  /** The result is reproducible, but a person must review whether it is a vulnerability. */
  needsReview?: boolean;
  /** Replaces the class's CVSS vector and description where the proof shows less than they claim. */
  impact?: { vector: string; description: string };
}

/** How the verifier repeats a differential proof: in rounds, each with the samples in a new random order. */
export interface Sampling<A> {
  /** Returns the names of the steps that are shuffled. */
  listSampleNames(assertion: A): string[];
  /** Returns the number of rounds, including `firstRound`, that the noise in `firstRound` requires. */
  getRoundCount(assertion: A, firstRound: ProofExecution): number;
  /** Rejects `rounds` that each passed `evaluateResponses`, but not for the same reason. */
  assertRoundsAgree?(assertion: A, rounds: ProofExecution[]): void;
  /** Returns an equivalent of the sample `step` that no cache has seen, for a round after the first. */
  varySample?(assertion: A, step: ProofStep): ProofStep;
}

/** One kind of assertion. `validateProof` and `evaluateResponses` reject a proof by calling `assertProof`. */
export interface AssertionKind<A = unknown> {
  /** Has a literal `kind`. Its descriptions are shown to the LLM that proposes proofs. */
  schema: z.ZodType<A> & { shape: { kind: z.ZodLiteral<string> } };
  /** Returns the vulnerability class that the assertion proves. It determines the CWE and the severity. */
  getFlawClass(assertion: A): string;
  /** Returns the steps that must get a normal response whether or not the vulnerability exists. */
  getControlStepNames(assertion: A): string[];
  /** Describes the vulnerable result, for a person who replays the proof manually. */
  describeExpectedResult(assertion: A, plan: ProofPlan): string;
  /** Rejects, before anything is sent, a proof that is harmful or would pass without the vulnerability. */
  validateProof(assertion: A, plan: ProofPlan): void;
  evaluateResponses(assertion: A, execution: ProofExecution): Evidence;
  /** The assertion holds facts that the verifier cannot replay, so a model may not propose it. */
  isBuiltInOnly?: boolean;
  sampling?: Sampling<NoInfer<A>>;
}

export const defineAssertion = <A>(kind: AssertionKind<A>) => kind as AssertionKind;

export class ProofRejectedError extends Error {}

export function assertProof(condition: unknown, reason: string): asserts condition {
  if (!condition) throw new ProofRejectedError(reason);
}

/**
 * Asserts that `control` is a separate step with the same role, method and endpoint as `probe`; otherwise comparing
 * them proves nothing.
 */
export function assertSameEndpoint(plan: ProofPlan, probe: string, control: string) {
  const [probeStep, controlStep] = [plan.getStep(probe), plan.getStep(control)];
  assertProof(
    probe !== control,
    `Step "${probe}" is both the probe and the control; the control must be a separate step`,
  );
  assertProof(
    probeStep.role === controlStep.role && probeStep.method === controlStep.method,
    `Control "${control}" (${controlStep.method}, role ${controlStep.role}) must have the same method and role as probe "${probe}" (${probeStep.method}, role ${probeStep.role})`,
  );
  // One path segment may be the input.
  const [probeSegments = [], controlSegments = []] = [probeStep, controlStep].map(({ url }) =>
    url.replace(/[?#].*/s, '').split('/'),
  );
  const [shorter, longer] =
    probeSegments.length <= controlSegments.length
      ? [probeSegments, controlSegments]
      : [controlSegments, probeSegments];
  const differingCount = shorter.filter((segment, index) => segment !== longer[index]).length;
  assertProof(
    probeSegments[2] === controlSegments[2] && differingCount <= 1,
    `Control "${control}" (${controlStep.url}) must go to the same endpoint as probe "${probe}" (${probeStep.url})`,
  );
}

/** Asserts that the steps have the same role and request, except for the text that `pattern` matches. */
export function assertIdenticalExcept(plan: ProofPlan, stepNames: string[], pattern: RegExp) {
  assertProof(
    new Set(stepNames).size === stepNames.length,
    `The assertion lists a step more than once: ${stepNames.join(', ')}`,
  );
  const globalPattern = new RegExp(pattern, `${pattern.flags}g`);
  const remainders = stepNames.map(
    (name) => `${plan.getStep(name).role} ${plan.getRequestText(name).replace(globalPattern, '')}`,
  );
  assertProof(
    new Set(remainders).size === 1,
    `Step "${stepNames[remainders.findIndex((text) => text !== remainders[0])]}" must differ from step "${stepNames[0]}" only in the tested expression, ${pattern}`,
  );
}

/** Asserts that `stepNames` are distinct steps that are sent in this order. */
export function assertStepOrder({ steps, getStep }: ProofPlan, stepNames: string[]) {
  const indexes = stepNames.map((name) => steps.indexOf(getStep(name)));
  assertProof(
    indexes.every((stepIndex, index) => stepIndex > (indexes[index - 1] ?? -1)),
    `Steps ${stepNames.join(', ')} must be distinct and in this order, but their indexes are ${indexes.join(', ')}`,
  );
}
