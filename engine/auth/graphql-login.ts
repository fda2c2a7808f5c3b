import type { EndpointSpec } from '../../contracts/surface.ts';
import { parseEndpointPath } from '../../http/endpoint-key.ts';
import { tryParseJsonObject } from '../../lib/json.ts';
import { splitIdentifier } from '../../lib/words.ts';
import { LOGIN_PASSWORD_NAME } from '../../policy/secret-names.ts';
import { isObject } from '../analysis/json-paths.ts';
import { loadSchema } from '../analysis/well-known.ts';
import type { HttpResponse } from '../client/client.ts';
import type { LoginRoute } from './api-login.ts';
import type { SignInAttempt } from './attempt.ts';
import { SIGN_IN_WORDS, SIGN_UP_WORDS } from './sign-in-detection.ts';

/** As in `authenticate`, `tokenAuth`, `createSession` and `customerAccessTokenCreate`. */
const SESSION_WORDS = /\b(auth|authenticate|authorize|session|token|jwt)\b/;
/** These operations take the current password too. */
const OTHER_ACTION_WORDS = /\b(update|set|delete|remove|revoke|disable|enable|confirm|verify|link|add|api|personal)\b/;

const getOperationWords = ({ path }: EndpointSpec) =>
  splitIdentifier(parseEndpointPath(path).selector.replace(/^\w+\./, '')).join(' ');

/** Returns the GraphQL operations that sign in with a password, the most likely first. */
export function findGraphqlLoginRoutes(endpoints: EndpointSpec[]): LoginRoute[] {
  return endpoints
    .filter(({ recipe }) => recipe.graphql && recipe.inputs.some(({ name }) => LOGIN_PASSWORD_NAME.test(name)))
    .map((endpoint) => ({ endpoint, words: getOperationWords(endpoint) }))
    .filter(({ words }) => SIGN_IN_WORDS.test(words) || SESSION_WORDS.test(words))
    .filter(({ words }) => !SIGN_UP_WORDS.test(words) && !OTHER_ACTION_WORDS.test(words))
    .sort(
      (a, b) =>
        Number(SIGN_IN_WORDS.test(b.words)) - Number(SIGN_IN_WORDS.test(a.words)) || a.words.length - b.words.length,
    )
    .map(({ endpoint: { origin, path, recipe } }) => ({
      url: origin + parseEndpointPath(path).pathTemplate,
      inputs: recipe.inputs,
      graphql: recipe.graphql,
    }));
}

/** Returns the login operations of the GraphQL server at `url`, or none if it does not answer an introspection query. */
export async function introspectLoginRoutes({ send }: SignInAttempt, url: string): Promise<LoginRoute[]> {
  const { getIntrospectionQuery } = await import('graphql');
  const response = await send({
    method: 'POST',
    url,
    headers: [
      ['content-type', 'application/json'],
      ['accept', 'application/json'],
    ],
    body: JSON.stringify({ query: getIntrospectionQuery({ descriptions: false }) }),
  }).catch(() => undefined);
  if (!response?.text.includes('"__schema"')) return [];
  const schema = await loadSchema(response.bytes, new URL(url).origin).catch(() => undefined);
  return findGraphqlLoginRoutes(schema?.endpoints ?? []).map((route) => ({ ...route, url }));
}

/** Returns the value of the operation's top-level field. It is undefined if the server did not execute the operation. */
export function getOperationResult({ text }: HttpResponse): unknown {
  const data = tryParseJsonObject(text)?.data;
  return isObject(data) ? Object.values(data)[0] : data;
}
