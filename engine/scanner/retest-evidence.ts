import type { Finding } from '../../contracts/finding.ts';
import type { Proof } from '../../contracts/proof.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { isSameInput } from '../analysis/request-builder.ts';
import { listDifferingWords, type StepExchange } from '../analysis/response-diff.ts';
import { computeSignature, estimateSimilarity, hasSameShape, isSameResponse } from '../analysis/response-signature.ts';
import { getRedirectUrl, isSignInUrl } from '../auth/sign-in-detection.ts';
import { buildGetStep } from './origin-context.ts';
import { isWorkingPage, type ReferenceContext, type SignedExchange, sendIfAllowed } from './reference-requests.ts';

/** Low enough for a page whose records have all changed, and above that of an error page. */
const MIN_CONTROL_SIMILARITY = 0.3;
/** Assertions whose fix may change where the control redirects, or make it redirect. */
const REDIRECT_KINDS = ['redirect', 'header-added', 'weak-transport'];
const RECORD_SELECTOR_PATTERN = /(?:^|[._-])(?:id|uuid|pk|slug|key)$|[a-z]I[dD]$/;

/** Returns the step's original status. Proofs without `signatures` have it only for the displayed steps. */
export const getRecordedStatus = ({ proof, observations }: Finding, stepName: string) =>
  proof.signatures?.[stepName]?.status ?? observations.find(({ step }) => step === stepName)?.status;

/** Whether `exchange` resembles the response that the step `stepName` got when the proof passed. */
export function matchesRecordedResponse(finding: Finding, stepName: string, exchange: StepExchange): boolean {
  const current = computeSignature(exchange);
  const recorded = finding.proof.signatures?.[stepName];
  if (current.redirectPath && REDIRECT_KINDS.includes(finding.proof.assertion.kind)) return true;
  if (recorded) {
    // An empty list or a pure reflection has no words to compare.
    const isSimilar =
      recorded.wordHashes.length === 0 || estimateSimilarity(recorded, current) >= MIN_CONTROL_SIMILARITY;
    return hasSameShape(recorded, current) && isSimilar;
  }
  const status = getRecordedStatus(finding, stepName);
  if (status !== undefined) return status === current.status;
  return current.status < (exchange.step.method === 'GET' ? 300 : 400);
}

/** Returns the first true and false step of a boolean-based or time-based injection, which needs a matching row. */
function getBlindSteps({ assertion: { kind, holds, fails } }: Proof) {
  const isBlind = ['condition', 'delay'].includes(kind) && Array.isArray(holds) && Array.isArray(fails);
  return isBlind
    ? { isTimeBased: kind === 'delay', trueStep: String(holds[0]), falseStep: String(fails[0]) }
    : undefined;
}

/** Whether the row that a blind injection selected is gone, so that no condition could change the response. */
export function isInjectedRowMissing(finding: Finding, baseline: StepExchange, results: StepExchange[]): boolean {
  const steps = getBlindSteps(finding.proof);
  const falseResult = results.find(({ step }) => step.name === steps?.falseStep);
  if (!steps || !falseResult || listDifferingWords(baseline, falseResult).length > 0) return false;
  // A fix that ignores the payload also makes the two responses equal, but then both still show the row.
  const { wordCount } = computeSignature(baseline);
  const [trueCount, falseCount] = [steps.trueStep, steps.falseStep].map(
    (name) => finding.proof.signatures?.[name]?.wordCount,
  );
  if (steps.isTimeBased)
    return falseCount === undefined
      ? /^\s*(?:\[\]|null)\s*$/.test(baseline.response.text)
      : wordCount < falseCount * 0.95;
  if (getRecordedStatus(finding, steps.trueStep) !== getRecordedStatus(finding, steps.falseStep))
    return baseline.response.status === getRecordedStatus(finding, steps.falseStep);
  if (trueCount !== undefined && falseCount !== undefined && trueCount !== falseCount)
    return Math.abs(wordCount - falseCount) < Math.abs(wordCount - trueCount);
  const [trueMark, falseMark] = [steps.trueStep, steps.falseStep].map(
    (name) => finding.observations.find(({ step }) => step === name)?.mark,
  );
  const { text } = baseline.response;
  return trueMark ? !text.includes(trueMark) : !falseMark || text.includes(falseMark);
}

/**
 * Whether a related route shows that the 404 of `control` is not due to the record in its path: the record's own page
 * (`/orders/7` for `/orders/7/export`) still works, or the collection (`/orders` for `/orders/7`) is gone too.
 */
async function isPathRecordRuledOut(
  context: ReferenceContext,
  endpoint: EndpointSpec,
  { step }: StepExchange,
  notFound: SignedExchange | undefined,
): Promise<boolean> {
  const segments = endpoint.path.replace(/\/$/, '').split('/');
  const idIndex = segments.findLastIndex((segment) => segment.includes('{'));
  const isItemRoute = idIndex === segments.length - 1;
  const segmentCount = isItemRoute ? idIndex : idIndex + 1;
  const relatedPath = segments.slice(0, segmentCount).join('/');
  const removeNames = (path: string) => path.replace(/\{[^}]*\}/g, '{}').replace(/\/$/, '');
  const related = context.surface.find(
    ({ origin, method, path }) =>
      origin === endpoint.origin && method === 'GET' && removeNames(path) === removeNames(relatedPath),
  );
  if (!related || !notFound || (isItemRoute && relatedPath.includes('{'))) return false;
  const path = new URL(step.url).pathname.split('/').slice(0, segmentCount).join('/');
  const url = `${endpoint.origin}${path}${related.path.endsWith('/') ? '/' : ''}`;
  const exchange = await sendIfAllowed(context, buildGetStep('related route', step.role, url));
  if (!exchange) return false;
  const isCatchAll = isSameResponse(exchange.signature, notFound.signature);
  return isItemRoute ? isCatchAll : !isCatchAll && isWorkingPage(exchange);
}

/** Whether the 404 of `control` may mean that a record was deleted, while the vulnerable route remains. */
export async function canMissRecord(
  context: ReferenceContext,
  finding: Finding,
  endpoint: EndpointSpec | null,
  control: StepExchange,
  notFound: SignedExchange | undefined,
): Promise<boolean> {
  const { input, proof } = finding;
  const steps = getBlindSteps(proof);
  if (steps && (steps.isTimeBased || getRecordedStatus(finding, steps.falseStep) === 404)) return true;
  // A syntax error is raised before any row is read.
  const isRowIndependent = steps !== undefined || proof.assertion.kind === 'syntax-error';
  if (!endpoint) return finding.endpoint?.path.includes('{') ?? false;
  const selectors = endpoint.recipe.inputs.filter(
    (candidate) =>
      (candidate.position === 'path' || RECORD_SELECTOR_PATTERN.test(candidate.name)) &&
      !(isRowIndependent && input && isSameInput(candidate, input)),
  );
  if (selectors.some(({ position }) => position !== 'path')) return true;
  return selectors.length > 0 && !(await isPathRecordRuledOut(context, endpoint, control, notFound));
}

/**
 * Returns `finding` and `endpoint` at the URL to which `control` is now redirected, or undefined if it has not moved.
 * `notFound` is the response to a nonexistent path, whose redirect target is a catch-all.
 */
export function followMovedRoute(
  finding: Finding,
  endpoint: EndpointSpec | null,
  control: StepExchange,
  notFound: StepExchange | undefined,
) {
  const { response, step } = control;
  const location = [301, 307, 308].includes(response.status) && getRedirectUrl(response);
  if (!location || isSignInUrl(location) || getRecordedStatus(finding, step.name) === response.status) return undefined;
  const [oldUrl, newUrl] = [new URL(step.url), new URL(location)];
  const catchAllUrl = notFound && getRedirectUrl(notFound.response);
  if (newUrl.pathname === '/' && oldUrl.pathname !== '/') return undefined;
  if (catchAllUrl && new URL(catchAllUrl).pathname === newUrl.pathname) return undefined;
  // The segments that both paths end with may hold the payload, so only what precedes them is replaced.
  const [oldSegments, newSegments] = [oldUrl.pathname.split('/'), newUrl.pathname.split('/')];
  while (oldSegments.length > 1 && newSegments.length > 1 && oldSegments.at(-1) === newSegments.at(-1)) {
    oldSegments.pop();
    newSegments.pop();
  }
  const [oldPrefix, newPrefix] = [oldUrl.origin + oldSegments.join('/'), newUrl.origin + newSegments.join('/')];
  if (oldPrefix === newPrefix) return undefined;
  const moveUrl = (url: string) =>
    url.startsWith(oldPrefix) && /^(?:$|[/?#])/.test(url.slice(oldPrefix.length))
      ? newPrefix + url.slice(oldPrefix.length)
      : url;
  const movePath = (path: string) => moveUrl(oldUrl.origin + path).slice(newUrl.origin.length);
  const steps = finding.proof.steps.map((proofStep) => ({ ...proofStep, url: moveUrl(proofStep.url) }));
  return {
    finding: {
      ...finding,
      origin: newUrl.origin,
      endpoint: finding.endpoint && { ...finding.endpoint, path: movePath(finding.endpoint.path) },
      proof: { ...finding.proof, steps },
    },
    endpoint: endpoint && { ...endpoint, origin: newUrl.origin, path: movePath(endpoint.path) },
  };
}
