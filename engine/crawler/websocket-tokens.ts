import { type Capture, formatPlaceholder } from '../../contracts/proof.ts';
import type { PrerequisiteStep } from '../../contracts/surface.ts';
import { substitutePlaceholders } from '../../http/placeholders.ts';
import { findScriptTokenPrefix, readScriptToken } from '../../http/script-token.ts';
import { SESSION_TOKEN } from '../../http/websocket.ts';
import { isSecretName, isSecretValue } from '../../policy/secret-names.ts';
import type { AuthenticatingClient } from '../auth/authenticating-client.ts';
import { findHeaderToken } from '../auth/websocket-session.ts';
import type { BrowserExchange } from '../client/browser/index.ts';
import { type HttpRequest, RequestNotSentError } from '../client/client.ts';

const MIN_TOKEN_LENGTH = 12;
const MAX_PREREQUISITES = 3;

const replaceToken = (text: string, token: string, replacement: string) =>
  text.replaceAll(token, replacement).replaceAll(encodeURIComponent(token), replacement);

/**
 * Keeps the tokens of one socket out of its endpoints. The role's bearer token becomes `SESSION_TOKEN`. A token from a
 * response that the page fetched becomes a placeholder, which a prerequisite request fills for each exchange.
 */
export async function createSocketTokens(client: AuthenticatingClient, role: string | null, socketUrl: string) {
  const sessionToken = role === null ? undefined : findHeaderToken(await client.getSessionHeaders(role, socketUrl));
  const replacements = new Map(sessionToken ? [[sessionToken, SESSION_TOKEN]] : []);
  const sources: { url: string; capture: Capture }[] = [];

  function addSource(token: string, exchanges: BrowserExchange[]): boolean {
    for (const { request, response } of sources.length < MAX_PREREQUISITES ? exchanges : []) {
      const { method, url } = request;
      if (response instanceof Error || method !== 'GET' || client.getScope(url) !== 'verified' || client.isSecret(url))
        continue;
      const key = findScriptTokenPrefix(response.text, token);
      if (!key) continue;
      const name = `socket${sources.length + 1}`;
      sources.push({ url, capture: { name, from: 'script', key } });
      replacements.set(token, formatPlaceholder(name));
      return true;
    }
    return false;
  }

  return {
    /** Returns `text` without the tokens among its `fields`, or undefined if one of them cannot be obtained again. */
    removeTokens(text: string, fields: [name: string, value: string][], exchanges: BrowserExchange[]) {
      for (const [name, value] of fields) {
        const token = value.replace(/^bearer /i, '');
        if (replacements.has(token)) continue;
        // Socket.IO's `sid` belongs to a polling transport, which carries the page's messages too.
        if (name === 'sid' && token.length >= MIN_TOKEN_LENGTH) return undefined;
        const isSecret = client.isSecret(token) || isSecretValue(token);
        const isNamedToken = token.length >= MIN_TOKEN_LENGTH && (isSecretName(name) || /ticket$|nonce$/i.test(name));
        // What an anonymous visitor's page sends is public, and may be stored.
        if ((isSecret || isNamedToken) && !addSource(token, exchanges) && (isSecret || role !== null)) return undefined;
      }
      return replacements
        .entries()
        .reduce((result, [token, replacement]) => replaceToken(result, token, replacement), text);
    },

    listPrerequisites: (): PrerequisiteStep[] =>
      sources.map(({ url, capture }) => ({
        method: 'GET',
        url: url.startsWith(`${new URL(socketUrl).origin}/`) ? url.slice(new URL(url).origin.length) : url,
        headers: [],
        captures: [capture],
      })),

    /** Fetches each token again, since it may be valid only once. Throws `RequestNotSentError`. */
    async insertTokens(request: HttpRequest): Promise<HttpRequest> {
      const values = new Map<string, string>();
      for (const { url, capture } of sources) {
        const { text } = await client.send({ method: 'GET', url }, { role, purpose: 'discover' });
        const token = readScriptToken(text, capture.key);
        if (!token)
          throw new RequestNotSentError('invalid', `${new URL(url).pathname} did not return its token again`, false);
        values.set(capture.name, token);
      }
      return substitutePlaceholders(
        { name: 'exchange', role, headers: [], ...request },
        (name) => values.get(name) ?? '',
      );
    },
  };
}
