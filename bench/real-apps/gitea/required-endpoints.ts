import type { RequiredEndpoint } from '../application.ts';
import type { Tables } from '../diff/snapshot.ts';
import { type AccessLogEntry, isRedirectAfterSubmit, isSuccessful } from '../runtime/access-log.ts';

export const LOGIN_PATH = '/user/login';

const REPOSITORY_PATTERN = /^(?:\/api\/v1\/repos)?\/(?<owner>[\w.-]+)\/(?<name>[\w.-]+)(?<route>\/[^?]*)?(?:\?|$)/;
/** First path segments that are Gitea's own routes and not the name of an owner. */
const RESERVED_OWNERS =
  /^(-|\.well-known|api|assets|attachments|avatars?|explore|issues|login|notifications|org|repo|repo-avatars|user|v2)$/;

/** The path below the repository that `request` addresses, or `undefined` unless the scan created that repository. */
function getOwnRepositoryRoute({ uri }: AccessLogEntry, baseline: Tables): string | undefined {
  const { owner, name, route = '' } = REPOSITORY_PATTERN.exec(uri.toLowerCase())?.groups ?? {};
  if (!owner || !name || RESERVED_OWNERS.test(owner) || name === '-') return undefined;
  const isExisting = Object.values(baseline.repository ?? {}).some(
    (row) => row.owner_name?.toLowerCase() === owner && row.lower_name === name.replace(/\.(git|rss|atom)$/, ''),
  );
  return isExisting ? undefined : route;
}

function isAccepted(request: AccessLogEntry): boolean {
  return isSuccessful(request) || isRedirectAfterSubmit(request, LOGIN_PATH);
}

function createRepositoryEndpoint(name: string, methods: string[], routePattern: RegExp): RequiredEndpoint {
  return {
    name,
    matches(request, baseline) {
      const route = getOwnRepositoryRoute(request, baseline);
      return methods.includes(request.method) && route !== undefined && routePattern.test(route);
    },
    isAccepted: methods.includes('GET') ? isSuccessful : isAccepted,
  };
}

export const requiredEndpoints: RequiredEndpoint[] = [
  {
    name: 'create repository',
    matches: ({ method, uri }) =>
      method === 'POST' && /^\/(repo\/create|api\/v1\/(user|orgs?\/[^/]+|admin\/users\/[^/]+)\/repos)(\?|$)/.test(uri),
    // The web form returns 200 for a validation error.
    isAccepted: (request) => request.status === 201 || isRedirectAfterSubmit(request, LOGIN_PATH),
  },
  createRepositoryEndpoint('read own repository', ['GET'], /^/),
  createRepositoryEndpoint('edit own repository', ['POST', 'PATCH'], /^(\/settings)?$/),
  createRepositoryEndpoint('create issue in own repository', ['POST'], /^\/issues(\/new)?$/),
  createRepositoryEndpoint('edit own issue', ['POST', 'PATCH'], /^\/issues\/\d+(\/title|\/content)?$/),
  createRepositoryEndpoint('comment on own issue', ['POST'], /^\/issues\/\d+\/comments$/),
];
