import type { GapCode } from '../../contracts/gap-codes.ts';
import type { ProofStep } from '../../contracts/proof.ts';
import type { EndpointSpec, Input } from '../../contracts/surface.ts';
import { matchTemplate } from '../../http/path-template.ts';
import { classifyEndpoint } from '../../policy/classify-endpoint.ts';
import {
  addressesPreparedObject,
  buildDynamicOverrides,
  buildPrerequisiteSteps,
  buildRequestStep,
  type InputOverride,
  stringifyValue,
} from '../analysis/request-builder.ts';
import { decodeRequestText } from '../analysis/request-text.ts';
import { describeBlock, isBlockPage, isCsrfRejection, isOutage } from '../analysis/waf.ts';
import { type HttpResponse, RequestNotSentError } from '../client/client.ts';
import type { PlaceholderValues, StepResult } from '../proof/replay.ts';
import { buildObservedOverrides, getProbedInputs } from './endpoint-inputs.ts';
import { buildGetStep, type OriginContext } from './origin-context.ts';
import { type PreparedWrite, prepareWrite } from './prepare-write.ts';
import { sendRepairedRead } from './repair-read.ts';
import { bindContext } from './resource-binding.ts';

/** Thrown when an endpoint cannot be tested at all. The message becomes the cause of a coverage gap. */
export class UntestableEndpointError extends Error {
  readonly gapCode: GapCode;

  constructor(gapCode: GapCode, cause: string) {
    super(cause);
    this.gapCode = gapCode;
  }
}

/** Returns the roles to try: first those whose pages link to the endpoint, and among them the least privileged. */
export function listCandidateRoles(
  { roles }: OriginContext,
  { type, recipe, authRequired }: EndpointSpec,
): (string | null)[] {
  // A sign-in attempt must not replace a role's session, unless the form itself requires authentication.
  const requiresSession =
    authRequired === true || (Object.keys(recipe.seenBy ?? {}).length > 0 && !recipe.seenBy?.['']);
  if (type === 'auth-endpoint' && !requiresSession) return [null];
  const getRank = (name: string | null) => (recipe.seenBy?.[name ?? ''] || recipe.registered?.role === name ? 0 : 1);
  const roleNames = roles.toSorted((a, b) => Number(a.privileged) - Number(b.privileged)).map(({ name }) => name);
  return [...roleNames, ...(authRequired && roleNames.length > 0 ? [] : [null])].toSorted(
    (a, b) => getRank(a) - getRank(b),
  );
}

/** Probes of a sign-in are failed attempts, so real usernames are replaced to avoid an account lockout. */
function buildDummyUsernameOverrides({ roles }: OriginContext, endpoint: EndpointSpec): InputOverride[] {
  const lockableUsernames = [
    'admin',
    'administrator',
    'root',
    ...roles.flatMap(({ username }) => username?.toLowerCase() ?? []),
  ];
  return (endpoint.type === 'auth-endpoint' ? getProbedInputs(endpoint) : [])
    .filter(({ value }) => lockableUsernames.includes(stringifyValue(value).toLowerCase()))
    .map((input) => ({ input, value: stringifyValue(input.value).includes('@') ? 'assay@example.com' : 'assay' }));
}

function createRoleActor(
  originContext: OriginContext,
  endpoint: EndpointSpec,
  role: string | null,
  omittedInputs: Input[] = [],
) {
  const baselineOverrides = [
    ...buildDynamicOverrides(endpoint),
    ...buildObservedOverrides(endpoint, endpoint.recipe.seenBy?.[role ?? '']?.[0]),
    ...buildDummyUsernameOverrides(originContext, endpoint),
    ...omittedInputs.map((input) => ({ input, value: undefined })),
  ];
  const buildStep = (name: string, overrides: InputOverride[] = [], stepRole = role) =>
    buildRequestStep(endpoint, name, stepRole, [...baselineOverrides, ...overrides]);
  const needsPrerequisites = (step: ProofStep) =>
    decodeRequestText(step).includes('__assay_token') ||
    (!!endpoint.recipe.prerequisites &&
      step.method === endpoint.method &&
      matchTemplate(endpoint.path, URL.parse(step.url)?.pathname ?? '') !== null);
  // An access check needs another role to address this role's object, and not one that it has prepared itself.
  const getPrerequisiteRole = (step: ProofStep) => (addressesPreparedObject(endpoint) ? role : step.role);
  const prependPrerequisites = (step: ProofStep) =>
    needsPrerequisites(step)
      ? [...buildPrerequisiteSteps(endpoint, `form for ${step.name}`, step.role, getPrerequisiteRole(step)), step]
      : [step];
  const sendStep = async (step: ProofStep, values?: PlaceholderValues) =>
    (await originContext.replay(prependPrerequisites(step), values)).at(-1) as StepResult;
  return { originContext, endpoint, role, baselineOverrides, buildStep, prependPrerequisites, send: sendStep };
}

/** Sends the baseline request as `role`. On staging, a write is first directed at resources of the run's own. */
async function fetchBaseline(
  originContext: OriginContext,
  endpoint: EndpointSpec,
  role: string | null,
): Promise<
  ReturnType<typeof createRoleActor> & { baseline: StepResult; prepared?: PreparedWrite; isSignInPage?: true }
> {
  if (originContext.environment === 'staging' && !['read', 'login'].includes(classifyEndpoint(endpoint).effect)) {
    const prepared = await prepareWrite(originContext, endpoint, role);
    const { recipe } = prepared.endpoint;
    const inputs = [...recipe.inputs, ...prepared.omittedInputs];
    const boundEndpoint = { ...prepared.endpoint, recipe: { ...recipe, inputs, seenBy: undefined } };
    const actor = createRoleActor(bindContext(originContext, prepared), boundEndpoint, role, prepared.omittedInputs);
    return { ...actor, baseline: prepared.baseline, prepared };
  }
  const sendBaseline = async (omittedInputs?: Input[], template = endpoint) => {
    const actor = createRoleActor(originContext, template, role, omittedInputs);
    return { ...actor, baseline: await actor.send(actor.buildStep('baseline')) };
  };
  const fullRequest = await sendRepairedRead((template) => sendBaseline([], template), endpoint);
  // A generated value in an optional input may be the only invalid one. A write's query may limit its effect, so it
  // is kept.
  const optionalInputs = getProbedInputs(endpoint).filter(
    (input) => input.optional && (input.position !== 'query' || endpoint.method === 'GET'),
  );
  if (optionalInputs.length === 0 || ![400, 404, 422].includes(fullRequest.baseline.response.status))
    return fullRequest;
  const minimalRequest = await sendRepairedRead((template) => sendBaseline(optionalInputs, template), endpoint);
  return minimalRequest.baseline.response.status < 400 ? minimalRequest : fullRequest;
}

const EXPIRED_TOKEN_PATTERN = /(?:expired|invalid)[ _](?:access[ _])?token|token[^.]{0,40}(?:expired|is invalid)/i;

/**
 * Classifies a 403 by requesting `GET /` anonymously. If that also returns 403, Assay is blocked and the error has
 * `incomplete: true`.
 */
async function classifyForbiddenResponse(
  { origin, send }: OriginContext,
  role: string | null,
  { text, url }: HttpResponse,
) {
  // The message may be about a token in the URL, such as that of a password reset.
  if (role !== null && !/token/i.test(url) && text.length < 2000 && EXPIRED_TOKEN_PATTERN.test(text))
    return new UntestableEndpointError('sign-in-failed', `The token of the role ${role} is expired or invalid (403)`);
  const { response } = await send(buildGetStep('home', null, `${origin}/`));
  if (response.status === 403)
    return new UntestableEndpointError('application-unavailable', 'Every role received 403, and so did the home page');
  return new UntestableEndpointError('forbidden', 'No role is authorized (403)');
}

/** Sends the baseline request as each of `roles` in order, and returns the first that is granted access. */
export async function findAuthorizedRole(
  originContext: OriginContext,
  endpoint: EndpointSpec,
  roles: (string | null)[],
) {
  const isSignIn =
    originContext.surface.some(({ type, path }) => type === 'auth-endpoint' && path === endpoint.path) ||
    endpoint.type === 'auth-endpoint';
  const isSessionRequired = (response: HttpResponse) =>
    !isSignIn &&
    originContext.isAuthenticationRequired(response) &&
    !(endpoint.authRequired === false && response.status === 200);
  let notFoundActor: Awaited<ReturnType<typeof fetchBaseline>> | undefined;
  let loginPageActor: typeof notFoundActor;
  let firstError: Error | undefined;
  for (const role of roles) {
    try {
      const actor = await fetchBaseline(originContext, endpoint, role);
      const { response } = actor.baseline;
      if (isBlockPage(response)) throw new UntestableEndpointError(...describeBlock(response, 'the request'));
      if (isOutage(response))
        throw new UntestableEndpointError('application-unavailable', `The application returned ${response.status}`);
      if (isCsrfRejection(response)) {
        firstError ??= new UntestableEndpointError(
          'csrf-token-rejected',
          `The application rejected the request’s CSRF token (${response.status})`,
        );
      } else if (isSessionRequired(response)) {
        firstError ??= new UntestableEndpointError('sign-in-required', 'Every role was asked to sign in');
        if (response.status === 200) loginPageActor ??= actor;
      } else if (response.status === 403 && !isSignIn)
        firstError ??= await classifyForbiddenResponse(originContext, role, response);
      // After a 404 the other roles are tried, because one of them may own the resource.
      else if (response.status === 404) notFoundActor ??= actor;
      else return actor;
    } catch (error) {
      if (error instanceof RequestNotSentError && !['sign-in', 'write-policy'].includes(error.code)) throw error;
      firstError ??= error as Error;
    }
  }
  if (notFoundActor) return notFoundActor;
  if (!loginPageActor || getProbedInputs(endpoint).length === 0) throw firstError;
  // The sign-in form is a page too, and may use the inputs.
  return { ...loginPageActor, isSignInPage: true };
}
