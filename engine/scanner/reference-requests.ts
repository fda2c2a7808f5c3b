import { setTimeout as delay } from 'node:timers/promises';
import type { ProofStep, ResponseSignature } from '../../contracts/proof.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { isCreatedRecordPage } from '../../http/record-marker.ts';
import { isWebSocketEndpoint } from '../../http/websocket.ts';
import { classifyEndpoint } from '../../policy/classify-endpoint.ts';
import { buildRequestStep } from '../analysis/request-builder.ts';
import { isSuccessResponse, type StepExchange } from '../analysis/response-diff.ts';
import { computeSignature, hasSameShape, isSameResponse } from '../analysis/response-signature.ts';
import { describeResponse, isBlockPage, isOutage, mentionsMaintenance } from '../analysis/waf.ts';
import { RequestNotSentError, type TargetClient } from '../client/client.ts';
import { buildObservedOverrides } from './endpoint-inputs.ts';
import { buildGetStep, buildNotFoundRequest } from './origin-context.ts';

const MAX_CANDIDATES = 6;
/** A role that is denied the first candidates may have access to few pages, so more are tried before it is reported. */
const MAX_CANDIDATES_OF_DENIED_ROLE = 30;
const OPTIONAL_CANDIDATE_TIMEOUT_MS = 1000;
/** An editor may store a draft each time it is opened. */
const EDITOR_PATH_PATTERN = /\b(?:new|add|create|edit)\b/i;

export interface SignedExchange extends StepExchange {
  signature: ResponseSignature;
}

/** A GET that is repeated to show that the application, or a role's session, still works. */
export interface Reference extends SignedExchange {
  /**
   * Whether the response proves that: a nonexistent path gets another one or, for a role, an anonymous request does.
   * Otherwise only a change of the response is informative.
   */
  isDistinctive: boolean;
  /** Why the search suggests that the application is unavailable or, for a role, that its session is rejected. */
  problem?: string;
  /** Whether no response showed that the application tells the role from an anonymous user. */
  isUnrecognized?: boolean;
}

export interface ReferenceContext {
  client: TargetClient;
  origin: string;
  surface: EndpointSpec[];
}

export const formatRequestLine = ({ method, url }: ProofStep) => `${method} ${new URL(url).pathname}`;

export const describeExchange = ({ step, response }: StepExchange) =>
  `${formatRequestLine(step)} returned ${describeResponse(response)}`;

async function sendStep({ client }: ReferenceContext, step: ProofStep): Promise<SignedExchange> {
  const { method, url, headers, role } = step;
  const response = await client.send({ method, url, headers }, { role, purpose: 'discover', speculative: true });
  return { step, response, signature: computeSignature({ step, response }) };
}

/** Returns undefined if the gateway's policy denies the request, or it times out. */
export const sendIfAllowed = (context: ReferenceContext, step: ProofStep) =>
  sendStep(context, step).catch((error) => {
    if (!(error instanceof RequestNotSentError) || (error.incomplete && error.code !== 'timeout')) throw error;
    return undefined;
  });

/** Requests a path that cannot exist. */
export const fetchNotFoundPage = (context: ReferenceContext, role: string | null) =>
  sendIfAllowed(context, buildNotFoundRequest('not found', role, `${context.origin}/`));

const isKnownPrivate = ({ authRequired, recipe: { seenBy = {} } }: EndpointSpec) =>
  authRequired ?? (Object.keys(seenBy).length > 0 && !seenBy['']);

/** Returns the reads that are most likely to succeed as `role` and to address no record that could be deleted. */
function listCandidates({ origin, surface }: ReferenceContext, role: string | null, count = MAX_CANDIDATES) {
  const getPenalty = (endpoint: EndpointSpec) =>
    8 * Number(isKnownPrivate(endpoint) === (role === null)) +
    4 * Number(!endpoint.recipe.seenBy?.[role ?? '']) +
    2 * Number(endpoint.path.includes('{')) +
    Number(endpoint.recipe.inputs.length > 0);
  const candidates = surface
    .filter((endpoint) => endpoint.origin === origin && endpoint.method === 'GET' && endpoint.type !== 'asset')
    .filter((endpoint) => !isWebSocketEndpoint(endpoint))
    .filter((endpoint) => !EDITOR_PATH_PATTERN.test(endpoint.path) && classifyEndpoint(endpoint).effect === 'read')
    .sort((a, b) => getPenalty(a) - getPenalty(b) || a.path.length - b.path.length)
    .slice(0, count)
    .map((endpoint) => {
      const overrides = buildObservedOverrides(endpoint, endpoint.recipe.seenBy?.[role ?? '']?.[0]);
      return {
        step: buildRequestStep(endpoint, 'reference', role, overrides),
        isPrivate: isKnownPrivate(endpoint),
      };
    })
    .filter(({ step }) => !step.url.includes('__assay_'));
  const home = { step: buildGetStep('reference', role, `${origin}/`), isPrivate: false };
  const ordered = role === null ? [home, ...candidates] : [...candidates, home];
  return ordered.filter(({ step }, index) => ordered.findIndex((other) => other.step.url === step.url) === index);
}

export const isWorkingPage = ({ response, signature }: SignedExchange) =>
  isSuccessResponse(response) && !signature.isEmpty && !mentionsMaintenance(response) && !isBlockPage(response);

async function findPublicReference(context: ReferenceContext): Promise<Reference | undefined> {
  let notFound = await fetchNotFoundPage(context, null);
  const exchanges: SignedExchange[] = [];
  for (const { step } of listCandidates(context, null)) {
    // A working home page will do as the reference, so a slow endpoint must not delay every test.
    const pendingExchange = sendIfAllowed(context, step);
    const exchange = await (exchanges.some(isWorkingPage)
      ? Promise.race([pendingExchange, delay(OPTIONAL_CANDIDATE_TIMEOUT_MS, undefined, { ref: false })])
      : pendingExchange);
    if (!exchange || isCreatedRecordPage(step.url, exchange.response.text)) continue;
    const { response, signature } = exchange;
    const isUsable = response.status < 500 && !isBlockPage(response) && ![404, 410].includes(response.status);
    const isDistinctive = () => isUsable && !(notFound && isSameResponse(signature, notFound.signature));
    // A fault may have begun since the nonexistent path was requested.
    if (isDistinctive()) notFound = await fetchNotFoundPage(context, null);
    if (isDistinctive()) return { ...exchange, isDistinctive: true };
    exchanges.push(exchange);
  }
  const [first] = exchanges;
  if (!first) return undefined;
  const { response } = first;
  // A route's own 404, for an identifier that does not exist, shows that the application is running.
  const hasRoutedNotFound = exchanges.some(
    (exchange) =>
      exchange.response.status === 404 &&
      notFound?.response.status === 404 &&
      !isSameResponse(exchange.signature, notFound.signature),
  );
  // A single-page app serves one page for every path; others ask to sign in or redirect to HTTPS on every path.
  const isPlausible =
    hasRoutedNotFound ||
    context.client.isAuthenticationRequired(response) ||
    isWorkingPage(first) ||
    (context.origin.startsWith('http:') && response.header('location')?.startsWith('https:'));
  const problem = `${describeExchange(first)}, and no other path returned a working page`;
  return { ...first, isDistinctive: false, problem: isPlausible ? undefined : problem };
}

async function findRoleReference(context: ReferenceContext, role: string): Promise<Reference | undefined> {
  const { isAuthenticationRequired } = context.client;
  let fallback: Reference | undefined;
  let isRecognized = false;
  const firstCandidates = listCandidates(context, role);
  const otherCandidates = listCandidates(context, role, MAX_CANDIDATES_OF_DENIED_ROLE).filter(
    ({ step }) => !firstCandidates.some((first) => first.step.url === step.url),
  );
  for (const [index, { step, isPrivate }] of [...firstCandidates, ...otherCandidates].entries()) {
    if (index >= firstCandidates.length && (!fallback?.problem || isRecognized)) break;
    const exchange = await sendIfAllowed(context, step);
    if (!exchange || isCreatedRecordPage(step.url, exchange.response.text)) continue;
    const { response, signature } = exchange;
    if (isSuccessResponse(response) && !isAuthenticationRequired(response)) {
      const anonymous = await sendStep(context, { ...step, role: null });
      const isDenied = isAuthenticationRequired(anonymous.response) || anonymous.response.status !== response.status;
      if (isDenied && !isOutage(anonymous.response)) return { ...exchange, isDistinctive: true };
      const isPersonalized = !isSameResponse(signature, anonymous.signature);
      isRecognized ||= isPersonalized;
      if (!fallback || (!fallback.problem && isPersonalized)) fallback = { ...exchange, isDistinctive: false };
    } else if (response.status === 403 || isAuthenticationRequired(response) || (isPrivate && signature.redirectPath)) {
      if (fallback?.problem) continue;
      fallback = { ...exchange, isDistinctive: false, problem: describeExchange(exchange) };
      if (isAuthenticationRequired(response)) continue;
      const anonymous = await sendIfAllowed(context, { ...step, role: null });
      isRecognized ||= !anonymous || !isSameResponse(signature, anonymous.signature);
    }
  }
  return fallback && { ...fallback, isUnrecognized: Boolean(fallback.problem) && !isRecognized };
}

/**
 * Selects the reference request of `role`, or the public one if `role` is null. Returns undefined if there is no
 * candidate. Throws `RequestNotSentError`.
 */
export const findReference = (context: ReferenceContext, role: string | null) =>
  role === null ? findPublicReference(context) : findRoleReference(context, role);

/** Repeats the reference request. Returns how its response stopped matching, or undefined. Throws if it is not sent. */
export async function findReferenceMismatch(context: ReferenceContext, reference: Reference) {
  const current = await sendStep(context, reference.step);
  const { response, signature } = current;
  const { isAuthenticationRequired } = context.client;
  if (!hasSameShape(signature, reference.signature)) return describeExchange(current);
  if (isSameResponse(signature, reference.signature)) return undefined;
  const requestLine = formatRequestLine(current.step);
  if (isAuthenticationRequired(response) && !isAuthenticationRequired(reference.response))
    return `${requestLine} returned a sign-in page`;
  if (isBlockPage(response) || (mentionsMaintenance(response) && !mentionsMaintenance(reference.response)))
    return describeExchange(current);
  // Content changes on a healthy application too. It is a fault if the page has become a catch-all or public.
  const { role } = reference.step;
  const notFound = await fetchNotFoundPage(context, role);
  if (notFound && isSameResponse(signature, notFound.signature))
    return `${requestLine} returned another page than before, and the same as a nonexistent path`;
  if (role !== null && reference.isDistinctive) {
    const anonymous = await sendStep(context, { ...reference.step, role: null });
    if (isSameResponse(signature, anonymous.signature)) return `${requestLine} returned the anonymous user’s page`;
  }
  // A reference that was selected during a fault matches until the fault ends.
  const wasCatchAll = role === null && notFound && !reference.isDistinctive && isSuccessResponse(response);
  const hasFaultEnded = wasCatchAll || (mentionsMaintenance(reference.response) && !mentionsMaintenance(response));
  const mismatch = hasFaultEnded ? `${requestLine} returned a placeholder page when testing began` : undefined;
  Object.assign(reference, current, hasFaultEnded && { problem: undefined, isDistinctive: role === null });
  return mismatch;
}
