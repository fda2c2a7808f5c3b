import { unescape as percentDecode } from 'node:querystring';
import type { Credential } from '../../contracts/credentials.ts';
import { tryParseJsonObject } from '../../lib/json.ts';
import type { RawHttpResponse } from '../../net/client.ts';
import {
  isPasswordField,
  looksLikeId,
  looksLikeSignIn,
  looksLikeSignUp,
  normalizeWords,
} from '../../policy/unsafe-actions.ts';
import { getLeafName, type NormalizedRequest } from './normalized-request.ts';

const CURRENT_USER_SEGMENT =
  /^(me|my|self|whoami|userinfo|user|current[-_]?user|profile|account|preferences|cart|basket)(\.\w+)?$/i;
const USER_COLLECTION_SEGMENT = /^(users?|accounts?|profiles?|members?|customers?)$/i;
const LOGIN_FIELD = /^(new[-_]?)?(e-?mail|user[-_]?name|login)$/i;

const ACCOUNT_FIELD = /mail|user|login|^name$/i;

const splitPath = (path: string) =>
  path
    .split('/')
    .filter((segment) => segment && !/^v\d+$/.test(segment))
    .map((segment) => percentDecode(segment).toLowerCase());

/**
 * Determines which account a request addresses, from the usernames and the user ids that the application returned to
 * each role.
 */
export function createAccountTracker(credentials: Credential[]) {
  const usernames = new Map(
    credentials.flatMap((entry) => (entry.type === 'password' ? [[entry.role, entry.username.toLowerCase()]] : [])),
  );
  const identifiersByRole = new Map(credentials.map(({ role }) => [role, new Set([usernames.get(role)])]));
  const belongsToRole = (role: string | null, name: string) =>
    identifiersByRole.get(role ?? '')?.has(name.toLowerCase()) ?? false;
  const belongsToOtherRole = (role: string | null, name: string) =>
    !belongsToRole(role, name) && [...identifiersByRole.keys()].some((other) => belongsToRole(other, name));

  function isOwnAccountPath(role: string | null, path: string): boolean {
    const segments = splitPath(path);
    const accountIndex = segments.findLastIndex(
      (segment, index) =>
        CURRENT_USER_SEGMENT.test(segment) ||
        (belongsToRole(role, segment) && USER_COLLECTION_SEGMENT.test(segments[index - 1] ?? '')),
    );
    if (accountIndex < 0 || segments.slice(0, accountIndex).includes('admin')) return false;
    const trailingSegments = segments.slice(accountIndex + 1);
    // In /user/bob, `user` is a collection and the next segment is a username.
    const hasUsernameSegment =
      USER_COLLECTION_SEGMENT.test(segments[accountIndex] as string) &&
      trailingSegments[0] &&
      !/^(settings|details|address|edit|update|avatar|bio|name)$/.test(trailingSegments[0]);
    return (
      !hasUsernameSegment &&
      !trailingSegments.includes('..') &&
      !trailingSegments.some(looksLikeId) &&
      !segments
        .slice(0, accountIndex)
        .some(
          (segment, index) =>
            (looksLikeId(segment) ||
              (USER_COLLECTION_SEGMENT.test(segments[index - 1] ?? '') && !CURRENT_USER_SEGMENT.test(segment))) &&
            !belongsToRole(role, segment),
        )
    );
  }

  return {
    /** Records a role's user id from its sign-in response or from a route such as /me. */
    recordUserId(normalized: NormalizedRequest, response: RawHttpResponse, isSignIn: boolean) {
      const identifiers = identifiersByRole.get(normalized.request.role ?? '');
      const isCurrentUserRequest =
        !normalized.isWrite &&
        !normalized.query &&
        /\/(me|self|whoami|userinfo|current[-_]?user|profile|account)\/?$/.test(normalized.paths[0]) &&
        isOwnAccountPath(normalized.request.role, normalized.paths[0]);
      if (!identifiers || response.status !== 200 || !(isCurrentUserRequest || (isSignIn && normalized.isWrite)))
        return;
      type UserJson =
        { id?: unknown; userId?: unknown; user_id?: unknown; user?: UserJson; data?: UserJson } | null | undefined;
      const json = tryParseJsonObject(response.body.toString()) as UserJson;
      const userJson = json?.user ?? json?.data?.user ?? json?.data ?? json;
      const id = userJson?.userId ?? userJson?.user_id ?? userJson?.id;
      if (typeof id === 'string' || typeof id === 'number') identifiers.add(String(id).toLowerCase());
    },

    /** Whether the request addresses a user account, which may be that of a configured role. */
    addressesAccount(normalized: NormalizedRequest): boolean {
      const { role } = normalized.request;
      const namesAccount = (path: string) => {
        const segments = splitPath(path);
        const index = segments.findLastIndex((segment) => USER_COLLECTION_SEGMENT.test(segment));
        return index >= 0 && segments.length - index <= 3;
      };
      const operations = normalized.graphql?.operations ?? [];
      return (
        normalized.paths.some((path) => namesAccount(path) || (role !== null && isOwnAccountPath(role, path))) ||
        operations.some((name) => USER_COLLECTION_SEGMENT.test(normalizeWords(name).split(' ').at(-1) ?? ''))
      );
    },

    /**
     * Whether an authenticated role sends a password that is not for a new account, and so may change a configured
     * role's password.
     */
    setsPassword({ request: { role, label }, fields, paths }: NormalizedRequest): boolean {
      if (role === null || !fields.some(isPasswordField)) return false;
      const actionText = `${paths[0].split('/').findLast(Boolean)} ${label}`;
      if (looksLikeSignIn(actionText) || looksLikeSignUp(actionText)) return false;
      const accountFields = fields.filter(([name]) => ACCOUNT_FIELD.test(getLeafName(name)));
      return (
        accountFields.length === 0 ||
        accountFields.some(([, name]) => belongsToRole(role, name) || belongsToOtherRole(role, name))
      );
    },

    /** Whether a write to the role's own account would replace the name that it signs in with. */
    changesLogin(normalized: NormalizedRequest): boolean {
      const username = usernames.get(normalized.request.role ?? '');
      if (!username || !normalized.paths.some((path) => isOwnAccountPath(normalized.request.role, path))) return false;
      return normalized.fields.some(([name, value]) => {
        const leaf = getLeafName(name);
        return (
          LOGIN_FIELD.test(leaf) && (username.includes('@') || !/mail/i.test(leaf)) && value.toLowerCase() !== username
        );
      });
    },
  };
}

export type AccountTracker = ReturnType<typeof createAccountTracker>;
