import type { HeaderList } from '../../contracts/common.ts';
import type { Input } from '../../contracts/surface.ts';
import { tryParseJsonObject, unflattenJson } from '../../lib/json.ts';
import { LOGIN_PASSWORD_NAME } from '../../policy/secret-names.ts';
import { listJsonLeaves } from '../analysis/json-paths.ts';
import type { HttpResponse } from '../client/client.ts';
import { generateOneTimeCode, type SignInAttempt, SignInFailedError, stripQueryAndFragment } from './attempt.ts';
import { getOperationResult } from './graphql-login.ts';
import { findRejectionMessage, OTP_FIELD_NAME } from './sign-in-detection.ts';

const USER_NAME = /(user.?(name|id)?|login|e-?mail(.?address)?|identi(fier|ty)|account|name)$/i;
const TOKEN_NAMES = [
  /access.?token$/i,
  /(^|\.)(auth|session|api|bearer|user)?.?(token|jwt)$/i,
  /(token|jwt|(^|\.)(key|access))$/i,
];
const SIGN_IN_RESULT = /log_?[io]n|sign_?in|auth|session/i;
const NON_SESSION_TOKEN_NAME = /refresh|csrf|xsrf|mfa|otp|2fa|challenge|temp/i;
const OTP_PROMPT = /otp|2fa|mfa|two.?factor|one.?time/i;
const FIELD_VALIDATION_ERROR =
  /required|missing|not allowed|should not exist|unknown (field|key|prop)|unrecogni[sz]ed|additional/i;

/** A route that takes a user name and password. `inputs` is empty when no schema describes it. */
export interface LoginRoute {
  url: string;
  inputs: Input[];
  /** Set for a route from `COMMON_ROUTES`, which may not exist. */
  guessed?: boolean;
  /** The document, if the route is a GraphQL operation. `inputs` are then its variables. */
  graphql?: string;
}

/** Returns the value whose dotted path most likely names a session token. */
export function findSessionToken(values: [path: string, value: string][]): string | undefined {
  const candidates = values.filter(
    ([path, value]) => !NON_SESSION_TOKEN_NAME.test(path) && /^[\x20-\x7e]{4,}$/.test(value),
  );
  return TOKEN_NAMES.flatMap((name) => candidates.filter(([path]) => name.test(path)))[0]?.[1];
}

/** Stores the session token in `response` as a session header. Returns whether there was one. */
export async function storeResponseToken(
  { credential, session }: SignInAttempt,
  response: HttpResponse,
): Promise<boolean> {
  if (response.status >= 300) return false;
  const { tokenPath, tokenHeader = 'authorization', tokenPrefix } = credential.login ?? {};
  const stringLeaves = listJsonLeaves(tryParseJsonObject(response.text)).filter(
    (leaf): leaf is [string, string] => typeof leaf[1] === 'string',
  );
  const token = tokenPath
    ? stringLeaves.find(([path]) => path === tokenPath)?.[1]
    : (findSessionToken(stringLeaves) ??
      response.header('authorization') ??
      /^"?(eyJ[\w.-]+)"?$/.exec(response.text.trim())?.[1] ??
      // A GraphQL operation may return the token as its scalar result.
      stringLeaves.find(
        ([path, value]) => /^data\.\w+$/.test(path) && SIGN_IN_RESULT.test(path) && /^[\w.~+/=-]{16,}$/.test(value),
      )?.[1]);
  await session.reportSecrets(
    stringLeaves.filter(([path]) => /token|jwt|refresh|secret/i.test(path)).map(([, value]) => value),
  );
  if (!token) return false;
  const defaultPrefix = tokenHeader.toLowerCase() === 'authorization' && !token.includes(' ') ? 'Bearer ' : '';
  await session.setHeader(tokenHeader, (tokenPrefix ?? defaultPrefix) + token);
  return true;
}

/**
 * Returns the bodies to try: the one with the declared username field, or else common field names, first combined and
 * then one at a time.
 */
function buildCandidateBodies({ credential }: SignInAttempt, { inputs }: LoginRoute): Record<string, unknown>[] {
  const { username, password, login = {} } = credential;
  const fields = inputs.filter(({ position }) => ['json', 'form', 'graphql'].includes(position));
  const names = fields.map(({ name }) => name);
  const usernameFields = names.filter((name) => USER_NAME.test(name));
  const declaredField =
    usernameFields.find((name) => /mail/i.test(name) === username.includes('@')) ?? usernameFields[0];
  const usernameField = login.usernameField ?? declaredField;
  const grant = names.includes('grant_type') ? { grant_type: 'password' } : {};
  const otherFields = {
    ...grant,
    ...login.fields,
    [login.passwordField ?? names.find((name) => LOGIN_PASSWORD_NAME.test(name)) ?? 'password']: password,
  };
  if (usernameField) return [{ [usernameField]: username, ...otherFields }];
  const commonNames = username.includes('@') ? ['email', 'username'] : ['username'];
  const singleNameBodies = [...commonNames, 'login', 'identifier', 'identity', 'user'].map((name) => ({
    [name]: username,
    ...otherFields,
  }));
  return commonNames.length > 1
    ? [{ email: username, username, ...otherFields }, ...singleNameBodies]
    : singleNameBodies;
}

/** Posts the credentials to `route`. Returns false if a guessed route does not exist. */
export async function signInByRoute(attempt: SignInAttempt, route: LoginRoute): Promise<boolean> {
  const { credential, session, send } = attempt;
  const asForm = route.inputs.some(({ position }) => position === 'form');
  const postFields = (url: string, fields: Record<string, unknown>) => {
    const xsrf = session.listCookies().find(({ name }) => /^xsrf-token$/i.test(name));
    const headers: HeaderList = [
      ['content-type', asForm ? 'application/x-www-form-urlencoded' : 'application/json'],
      ['accept', 'application/json'],
    ];
    if (xsrf) headers.push(['x-xsrf-token', decodeURIComponent(xsrf.value)]);
    const json = unflattenJson(Object.entries(fields));
    const body = asForm
      ? new URLSearchParams(fields as Record<string, string>).toString()
      : JSON.stringify(route.graphql ? { query: route.graphql, variables: json } : json);
    return send({ method: 'POST', url, headers, body });
  };
  const codeField = credential.login?.totpField ?? route.inputs.find(({ name }) => OTP_FIELD_NAME.test(name))?.name;
  const addOneTimeCode = async (fields: object, names: string[]) => {
    const code = await generateOneTimeCode(attempt);
    return { ...fields, ...Object.fromEntries(names.map((name) => [name, code])) };
  };

  const bodies = buildCandidateBodies(attempt, route);
  let body = bodies.shift() ?? {};
  let response = await postFields(
    route.url,
    codeField && credential.totpSecret ? await addOneTimeCode(body, [codeField]) : body,
  );
  // Variables are validated before the password is read. Optional ones are omitted, since a sample could be rejected.
  if (route.graphql && getOperationResult(response) === undefined) {
    const { text } = response;
    const requiredInputs = route.inputs.filter(({ name }) => name.split('.').every((key) => text.includes(key)));
    if (requiredInputs.some(({ name }) => !(name in body))) {
      body = { ...Object.fromEntries(requiredInputs.map(({ name, value }) => [name, value])), ...body };
      response = await postFields(route.url, body);
    }
  }
  while (
    [400, 422].includes(response.status) &&
    FIELD_VALIDATION_ERROR.test(response.text) &&
    !isOneTimeCodeRequired(response)
  ) {
    const index = bodies.findIndex((candidate) =>
      response.text.toLowerCase().includes(Object.keys(candidate)[0] ?? ''),
    );
    if (index < 0) break;
    body = bodies.splice(index, 1)[0] ?? body;
    response = await postFields(route.url, body);
  }

  while (attempt.codesSent < 2 && isOneTimeCodeRequired(response)) {
    const { totpUrl } = credential.login ?? {};
    // The `totpUrl` request includes the challenge fields from the first response.
    const challenge = listJsonLeaves(tryParseJsonObject(response.text)).filter(([path]) =>
      /token|ticket|challenge|id$/i.test(path),
    );
    const fields = totpUrl ? Object.fromEntries(challenge) : body;
    await session.reportSecrets(challenge.map(([, value]) => String(value)));
    const names = codeField ? [codeField] : totpUrl ? ['code'] : ['otp', 'totp', 'code'];
    response = await postFields(new URL(totpUrl ?? route.url, route.url).href, await addOneTimeCode(fields, names));
  }
  if (isOneTimeCodeRequired(response))
    throw new SignInFailedError(`${stripQueryAndFragment(response.url)} did not accept the one-time code`);
  return evaluateRouteResponse(attempt, route, response);
}

function isOneTimeCodeRequired({ text, status }: HttpResponse) {
  const leaves = listJsonLeaves(tryParseJsonObject(text));
  if (status >= 400) return OTP_PROMPT.test(text.slice(0, 1000)) && leaves.length > 0;
  return leaves.some(
    ([path, value]) =>
      value &&
      OTP_PROMPT.test(`${path} ${value}`.slice(0, 60)) &&
      /requir|need|pending|challenge|mfa.?token/i.test(`${path} ${value}`),
  );
}

async function evaluateRouteResponse(attempt: SignInAttempt, route: LoginRoute, response: HttpResponse) {
  if (await storeResponseToken(attempt, response)) return true;
  const isJson = tryParseJsonObject(response.text) !== undefined;
  const rejectionMessage = response.text.length < 2000 ? findRejectionMessage(response.text) : undefined;
  const failed =
    rejectionMessage ||
    response.status >= 400 ||
    (route.graphql && !getOperationResult(response)) ||
    /"(success|ok)"\s*:\s*false|"errors?"\s*:\s*(["{]|\[\s*[^\s\]])|"__typename"\s*:\s*"\w*(Error|Failure)"/.test(
      response.text,
    );
  const setsCookie = response.header('set-cookie') !== undefined;
  if (!failed && setsCookie && (isJson || response.status === 204 || !route.guessed)) return true;
  if (route.guessed && !rejectionMessage && !(await isExistingRoute(attempt, response))) return false;
  if (response.status >= 500 || response.status === 429)
    throw new Error(`${stripQueryAndFragment(route.url)} returned ${response.status}`);
  if (response.status === 404 && !rejectionMessage)
    throw new SignInFailedError(`${stripQueryAndFragment(route.url)} returned 404; check loginUrl`);
  if (failed) {
    const detail = rejectionMessage ? `"${rejectionMessage}"` : `status ${response.status}`;
    throw new SignInFailedError(
      `${stripQueryAndFragment(route.url)} did not accept the user name and password (${detail})`,
    );
  }
  throw new SignInFailedError(
    `the response of ${stripQueryAndFragment(route.url)} contained no token and set no cookie; name it in login.tokenPath`,
  );
}

/**
 * Compares `response` with that of a nonexistent route, because many applications return one status for every unknown
 * URL.
 */
async function isExistingRoute({ send }: SignInAttempt, response: HttpResponse) {
  if (![400, 401, 403, 422, 429].includes(response.status)) return false;
  const control = await send({ method: 'GET', url: new URL('assay-no-such-route', response.url).href });
  return (
    control.status !== response.status && (response.status !== 403 || tryParseJsonObject(response.text) !== undefined)
  );
}
