import type { GapCode } from '../../contracts/gap-codes.ts';
import type { Input } from '../../contracts/surface.ts';
import { isHtmlResponse } from '../../http/html-parser.ts';
import { computeSignature, isSameResponse } from '../analysis/response-signature.ts';
import { describeResponse, mentionsMaintenance } from '../analysis/waf.ts';
import type { HttpResponse } from '../client/client.ts';
import { parseResponsePage } from '../resources/context.ts';
import { isLikelyFileParameter } from './file-parameters.ts';
import { createInsertionPoint, isReflectedUnescaped } from './insertion-point.ts';
import { buildGetStep, buildNotFoundRequest } from './origin-context.ts';
import { runIfPolicyAllows } from './resources.ts';
import type { Target } from './target.ts';
import { findRejection } from './valid-request.ts';

/** A longer page has content besides a maintenance notice. */
const MAX_MAINTENANCE_TEXT_LENGTH = 300;

/** Why the application did not accept a baseline. */
export interface BaselineRejection {
  code: GapCode;
  cause: string;
  /**
   * The inputs that may still reach the handler: `all` if the response is the handler's own, `reactive` if only a
   * reaction to a screening probe can show that.
   */
  probedInputs: 'all' | 'reactive' | 'none';
}

const sendOptionalGet = (target: Target, step: ReturnType<typeof buildGetStep>) =>
  runIfPolicyAllows({ recordGap() {} }, async () => (await target.replay([step]))[0]);

/** Whether a nonexistent path gets the same response as the baseline. */
async function matchesNonexistentPath(target: Target): Promise<boolean> {
  const { origin, role, baseline } = target;
  const { pathname } = new URL(baseline.step.url);
  if (pathname === '/') return false;
  // An API often has a fallback handler of its own.
  const directory = origin + (/^\/(?:api|rest)\//.exec(pathname)?.[0] ?? '/');
  const signature = await target.memoizePerRun(`nonexistent path ${role} ${directory}`, async () => {
    const step = buildNotFoundRequest('nonexistent path', role, directory);
    return sendOptionalGet(target, step).then(
      (result) => result && computeSignature(result),
      // The result is shared by the whole run, so one failed request must not fail every endpoint.
      () => undefined,
    );
  });
  return signature !== undefined && isSameResponse(signature, computeSignature(baseline));
}

/** Whether a 200 page shows validation messages that the form's own page does not. */
async function isValidationPage(target: Target): Promise<boolean> {
  const { baseline, endpoint, role, inputs } = target;
  if (!target.isAccepted) return true;
  const { formPage } = endpoint.recipe;
  // On staging, `isAccepted` already reflects this comparison.
  if (!formPage || !target.isWrite || target.environment === 'staging') return false;
  if (!findRejection(baseline.response, undefined, inputs)) return false;
  const form = await sendOptionalGet(target, buildGetStep('form', role, formPage));
  return findRejection(baseline.response, form?.response, inputs) !== undefined;
}

const isMaintenancePage = (response: HttpResponse) =>
  mentionsMaintenance(response) &&
  (parseResponsePage(response)?.text ?? response.text).length < MAX_MAINTENANCE_TEXT_LENGTH;

/** Returns why the target's baseline does not count as accepted, or undefined if it does. */
export async function findBaselineRejection(target: Target): Promise<BaselineRejection | undefined> {
  const { endpoint, baseline } = target;
  const { response } = baseline;
  const { status } = response;
  const reject = (code: GapCode, description: string, probedInputs: BaselineRejection['probedInputs']) => ({
    code,
    cause: `The baseline request returned ${description}`,
    probedInputs,
  });
  if (response.resource) return undefined;
  if (target.isSignInPage) return reject('sign-in-required', 'a sign-in page for every role', 'all');
  if (status >= 500) return reject('server-error', `status ${status}`, 'all');
  if (status === 405) return reject('route-not-found', 'status 405', 'none');
  if (status === 404 || status === 410) {
    // A framework's 404 names the method, so only that of a GET can be compared.
    const isRouteMissing = /\bCannot [A-Z]+ \//.test(response.text) || (await matchesNonexistentPath(target));
    if (isRouteMissing) return reject('route-not-found', `status ${status}, as a nonexistent path does`, 'reactive');
    return endpoint.type === 'auth-endpoint' ? undefined : reject('resource-not-found', `status ${status}`, 'all');
  }
  // A sign-in that refuses Assay's dummy credentials has processed them.
  if (endpoint.type === 'auth-endpoint' && status >= 400) return undefined;
  if (status >= 400) return reject('request-rejected', `status ${status}`, 'reactive');

  const isRead = endpoint.method === 'GET';
  // A single-page app serves its shell for every path, and its pages are tested in the browser.
  const isShell =
    isRead && endpoint.type === 'web-endpoint' && isHtmlResponse(response) && /<script/i.test(response.text);
  // A write that succeeded may redirect to where unknown paths do.
  if (!isShell && (isRead || status === 200) && (await matchesNonexistentPath(target)))
    return reject('generic-response', `${describeResponse(response)}, as a nonexistent path does`, 'reactive');
  if (endpoint.type === 'auth-endpoint') return undefined;
  if (isMaintenancePage(response) || (isRead && status === 200 && response.text.trim() === ''))
    return reject('generic-response', describeResponse(response), 'all');
  return (await isValidationPage(target)) ? reject('request-rejected', 'a validation error', 'reactive') : undefined;
}

/** Returns the inputs that may reach the handler although the baseline was rejected. Sends two probes for each. */
export async function findReactiveInputs(target: Target, inputs: Input[]): Promise<Input[]> {
  const { baseline, endpoint } = target;
  async function isReactive(input: Input) {
    if (endpoint.recipe.suspects?.some(({ name }) => name === input.name)) return true;
    const point = createInsertionPoint(target, input);
    const { markerProbe, metacharacterProbe, metacharacterMarker, isSyntaxSensitive } = await point.profileParameter();
    if (isSyntaxSensitive || markerProbe.response.status !== baseline.response.status) return true;
    return isReflectedUnescaped(metacharacterProbe.response, metacharacterMarker) || isLikelyFileParameter(point);
  }
  const reactions = await Array.fromAsync(inputs, isReactive);
  return inputs.filter((_, index) => reactions[index]);
}

/** Whether one of the target's inputs changes a generic response, which shows that a handler reads it. */
export async function isAffectedByInput(target: Target, inputs: Input[]): Promise<boolean> {
  for (const input of inputs) {
    const profile = await createInsertionPoint(target, input).profileParameter();
    const { markerProbe, affectsResponse, isReflected } = profile;
    const isRedirectTarget = markerProbe.response.header('location')?.includes(profile.marker);
    // A catch-all page may quote the URL.
    const isOutput = isRedirectTarget || (isReflected && target.baseline.response.text.trim() === '');
    if (markerProbe.response.status < 400 && (affectsResponse || isOutput)) return true;
  }
  return false;
}
