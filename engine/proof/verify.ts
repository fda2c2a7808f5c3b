import { z } from 'zod';
import type { Observation } from '../../contracts/finding.ts';
import { CALLBACK, formatPlaceholder, NONCE, PASSWORD, Proof } from '../../contracts/proof.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { decodeRequestText, isWriteRequest } from '../analysis/request-text.ts';
import { computeSignature } from '../analysis/response-signature.ts';
import type { TargetClient } from '../client/client.ts';
import { assertProof, type Evidence, type ProofExecution, type ProofPlan, ProofRejectedError } from './assertion.ts';
import { ASSERTIONS } from './assertions/index.ts';
import { buildObservation } from './observation.ts';
import { applyObserverResponses, describeObserver, validateObserverSteps } from './observer-steps.ts';
import { getPrivilegesRequired, type PrivilegesRequired } from './privileges.ts';
import { createPlaceholderValues, MissingCaptureError, type Replay, type StepResult } from './replay.ts';
import { addCacheBuster, shuffleSamples } from './sampling.ts';

export interface PassedVerdict extends Omit<Evidence, 'highlights'> {
  passed: true;
  flawClass: string;
  proof: Proof;
  observations: Observation[];
  privilegesRequired: PrivilegesRequired;
}

export type ProofVerdict =
  | PassedVerdict
  /** `results` is empty when the proof was rejected before it was sent, or its replay did not finish. */
  | { passed: false; reason: string; results: StepResult[]; controlResults: StepResult[] };

/** Payloads that could make a condition true for every row, or comment out the clause that limits a write. */
const WRITE_WIDENING_PATTERN =
  /['")\d\s]or[\s(]+(?:not\b|true\b|['"(\d-])|['")\d]\s*\|\|\s*(?:true|\d|'\w*'\s*=)|['")\d]\s*(?:--(?:\s|$)|#(?:\s|&|"|$))|\$(?:ne|nin|gte?|lte?|exists)\b/i;
const DESTRUCTIVE_PATTERN =
  /\b(?:drop|truncate|alter)\s+(?:table|database)\b|;\s*(?:delete\s+from|shutdown)\b|\brm\s+-[rf]/i;

function createStepLookup<T>(items: T[], getName: (item: T) => string) {
  const byName = new Map(items.map((item) => [getName(item), item]));
  assertProof(byName.size === items.length, `Step names must be unique, but they are ${items.map(getName).join(', ')}`);
  return (name: string) => {
    const item = byName.get(name);
    assertProof(item, `The proof has no step named "${name}"`);
    return item;
  };
}

function parseOrReject<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  assertProof(result.success, result.error ? z.prettifyError(result.error) : '');
  return result.data;
}

function createProofPlan(steps: Proof['steps'], roles: TargetClient['roles'], surface: EndpointSpec[]): ProofPlan {
  const getStep = createStepLookup(steps, ({ name }) => name);
  return { steps, roles, surface, getStep, getRequestText: (name) => decodeRequestText(getStep(name)) };
}

export function validateSteps(steps: Proof['steps'], client: TargetClient) {
  const { roles } = client;
  for (const step of steps) {
    assertProof(
      client.getScope(step.url) === 'verified',
      `Step "${step.name}" (${step.url}) is not on a verified origin`,
    );
    assertProof(
      step.role === null || roles.some(({ name }) => name === step.role),
      `Step "${step.name}" uses the unknown role "${step.role}"`,
    );
    assertProof(
      !step.captures?.some(({ name }) => [NONCE, PASSWORD, CALLBACK].includes(name)),
      `Step "${step.name}" has a capture with a reserved name: "${NONCE}", "${PASSWORD}" or "${CALLBACK}"`,
    );
    // The boundary lines of a multipart body look like SQL comments.
    const requestText = decodeRequestText(step).replace(/^--\S+\r$/gm, '');
    assertProof(
      !DESTRUCTIVE_PATTERN.test(requestText),
      `Step "${step.name}" could destroy data: it sends ${JSON.stringify(DESTRUCTIVE_PATTERN.exec(requestText)?.[0])}`,
    );
    assertProof(
      !isWriteRequest(step) || !WRITE_WIDENING_PATTERN.test(requestText),
      `Step "${step.name}" could widen a write to other records: it sends ${JSON.stringify(WRITE_WIDENING_PATTERN.exec(requestText)?.[0])}`,
    );
  }
}

async function collectSessionHeaders(results: StepResult[], client: TargetClient): Promise<Proof['sessions']> {
  const urls = new Map(results.flatMap(({ step }) => (step.role === null ? [] : [[step.role, step.url] as const])));
  return Promise.all(
    [...urls].map(async ([role, url]) => ({
      role,
      headers: (await client.getSessionHeaders(role, url)).map(([name]) => name),
    })),
  );
}

/**
 * The only path from a proposed proof to a finding: validates it, replays it with new values, and evaluates the
 * responses. A differential proof is replayed in several rounds, until one fails. Throws if a request is not sent.
 */
export async function verifyProof(
  proposed: unknown,
  { client, replay, surface = [] }: { client: TargetClient; replay: Replay; surface?: EndpointSpec[] },
): Promise<ProofVerdict> {
  let results: StepResult[] = [];
  let controlResults: StepResult[] = [];
  try {
    const { steps, assertion: rawAssertion, lookFor } = parseOrReject(Proof, proposed);
    const kind = ASSERTIONS.find(({ schema }) => schema.shape.kind.value === rawAssertion.kind);
    assertProof(kind, `There is no assertion of the kind "${rawAssertion.kind}"`);
    const assertion = parseOrReject(kind.schema, rawAssertion) as Proof['assertion'];
    const plan = createProofPlan(steps, client.roles, surface);
    validateSteps(steps, client);
    assertProof(
      rawAssertion.kind === 'forged-token' || !steps.some(({ token }) => token),
      `Step "${steps.find(({ token }) => token)?.name}" sets "token", which the kind "forged-token" allows and "${rawAssertion.kind}" does not`,
    );
    validateObserverSteps(steps, assertion);
    kind.validateProof(assertion, plan);

    const { sampling } = kind;
    const sampleNames = sampling?.listSampleNames(assertion) ?? [];
    let sampleCount = 0;
    const executeRound = async (roundSteps: Proof['steps']) => {
      const values = createPlaceholderValues();
      const sentSteps = shuffleSamples(roundSteps, sampleNames).map((step) =>
        sampleNames.includes(step.name) ? addCacheBuster(step, ++sampleCount) : step,
      );
      results = applyObserverResponses(await replay(sentSteps, values));
      const getResult = createStepLookup(results, ({ step }) => step.name);
      controlResults = kind.getControlStepNames(assertion).map(getResult);
      const sessions = await collectSessionHeaders(results, client);
      const cookies = new Map(
        await Promise.all(
          results.map(async ({ step }) => [step.name, await client.getIssuedCookies(step.role, step.url)] as const),
        ),
      );
      const execution: ProofExecution = {
        ...createProofPlan(
          results.map(({ step }) => step),
          client.roles,
          surface,
        ),
        getSession: (name) => ({
          headers: sessions?.find(({ role }) => role === plan.getStep(name).role)?.headers ?? [],
          cookies: cookies.get(name) ?? [],
        }),
        getResult,
        // Only the verifier writes `lookFor`.
        isRetest: lookFor !== undefined,
        nonce: values.get(NONCE) ?? '',
        isAuthenticationRequired: client.isAuthenticationRequired,
      };
      return { execution, sessions, ...kind.evaluateResponses(assertion, execution) };
    };

    const { execution, sessions, highlights, evidence, needsReview, impact } = await executeRound(steps);
    const rounds = [execution];
    const roundCount = sampling?.getRoundCount(assertion, execution) ?? 1;
    while (rounds.length < roundCount) {
      const varyStep = (step: Proof['steps'][number]) =>
        (sampleNames.includes(step.name) && sampling?.varySample?.(assertion, step)) || step;
      rounds.push((await executeRound(steps.map(varyStep))).execution);
      sampling?.assertRoundsAgree?.(assertion, rounds);
    }
    const hasNonce = JSON.stringify(steps).includes(formatPlaceholder(NONCE));
    const recordedNames = [...kind.getControlStepNames(assertion), ...Object.keys(highlights)];
    const signatures = Object.fromEntries(
      recordedNames.map((name) => [name, computeSignature(execution.getResult(name))]),
    );
    return {
      passed: true,
      evidence: sampling
        ? `${evidence}${describeObserver(steps)} The result held in ${roundCount} of ${roundCount} rounds in random order, which chance would give less than once in a million.`
        : evidence + describeObserver(steps),
      needsReview,
      impact,
      flawClass: kind.getFlawClass(assertion),
      proof: {
        steps,
        assertion,
        lookFor: kind.describeExpectedResult(assertion, plan) + describeObserver(steps),
        signatures,
        sessions,
        ...(hasNonce && { sentNonce: execution.nonce }),
      },
      privilegesRequired: getPrivilegesRequired({ steps, assertion }, client.roles),
      observations: Object.entries(highlights).map(([name, highlight]) =>
        buildObservation(execution.getResult(name), highlight),
      ),
    };
  } catch (error) {
    if (!(error instanceof ProofRejectedError || error instanceof MissingCaptureError)) throw error;
    return { passed: false, reason: error.message, results, controlResults };
  }
}
