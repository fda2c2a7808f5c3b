import { createHash, randomUUID } from 'node:crypto';
import { unescape as percentDecode } from 'node:querystring';
import { getRedirectUrl, isSignInUrl } from '../auth/sign-in-detection.ts';
import type { HttpResponse } from '../client/client.ts';
import type { CrawlRequestSource, DiscoveryContext } from './context.ts';
import type { CrawlRoleName, ResponseOutcome } from './endpoint-registry.ts';

/** Returns the same hash for responses that differ only in tokens, numbers and the reflected request path. */
function hashNormalizedResponse(response: HttpResponse) {
  const { pathname } = new URL(response.url);
  const target = getRedirectUrl(response);
  let text = target ? new URL(target).pathname : response.text.slice(0, 50_000);
  for (const reflectedPath of [pathname, percentDecode(pathname), encodeURIComponent(pathname), pathname.slice(1)]) {
    if (reflectedPath.length > 1) text = text.replaceAll(reflectedPath, '');
  }
  return createHash('sha1')
    .update(`${response.status} ${text.replace(/[\w+=-]+|\//g, (word) => (/[\d/]/.test(word) ? '' : word))}`)
    .digest('base64');
}

/**
 * Maps a response to a `ResponseOutcome`. Detects soft 404s: applications that answer every URL with 200 or a redirect.
 */
export function createResponseClassifier({ client, send }: Pick<DiscoveryContext, 'client' | 'send'>) {
  const notFoundHashes = new Map<string, Promise<string | undefined>>();

  /** Whether a random nonexistent URL in the same directory returns an equivalent response. */
  async function isCatchAll(response: HttpResponse, roleName: CrawlRoleName) {
    const { origin, pathname } = new URL(response.url);
    if (pathname === '/') return false;
    const directory = /^\/(api|rest)\//.exec(pathname)?.[0] ?? '/';
    const key = `${origin}${directory} ${roleName}`;
    if (!notFoundHashes.has(key)) {
      const url = `${origin}${directory}assay-${randomUUID().slice(0, 8)}0`;
      notFoundHashes.set(
        key,
        send({ method: 'GET', url }, { roleName, speculative: true }).then(hashNormalizedResponse, () => undefined),
      );
    }
    const notFoundHash = await notFoundHashes.get(key);
    return notFoundHash !== undefined && notFoundHash === hashNormalizedResponse(response);
  }

  return async (response: HttpResponse, { roleName, speculative }: CrawlRequestSource): Promise<ResponseOutcome> => {
    const { status } = response;
    if (status === 404 || status === 410) return 'missing';
    const needsAuthentication = client.isAuthenticationRequired(response) && !isSignInUrl(response.url);
    // Many applications deny every anonymous request, whether or not the URL exists.
    if (speculative && (await isCatchAll(response, roleName))) return 'missing';
    if (needsAuthentication) return 'unauthenticated';
    if (status === 403) return 'forbidden';
    return status >= 400 ? 'failed' : status >= 300 ? 'redirected' : 'ok';
  };
}
