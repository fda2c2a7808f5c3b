import type { Credential } from '../../contracts/credentials.ts';
import { listLegacyEncodings } from '../../http/charset.ts';
import { classifyUnsafeAction, looksLikeSignIn, looksLikeSignUp, normalizeWords } from '../../policy/unsafe-actions.ts';
import type { NormalizedRequest } from './normalized-request.ts';

type PasswordCredential = Extract<Credential, { type: 'password' }>;

/**
 * Finding the sign-in route may take several attempts. Beyond this limit, a request to a new URL is not treated as a
 * sign-in.
 */
const MAX_SIGN_IN_URLS = 12;
/** A second factor, a consent page, an identity provider's callback. */
const FOLLOW_UPS = { count: 6, withinMs: 5 * 60_000 };

const PASSWORD_FIELD = /pass|pwd|pw\b|secret|pin\b|credential|kennwort/i;
const SECOND_FACTOR = /\b(2fa|mfa|t?otp|two factor)\b/;
const LATER_STEP = /\b(factors?|verify|challenge|callback|acs|consent|continue|refresh|token)\b/;
const CHANGE = /\b(change|update|set|new|forgot|recover|disable|enable|setup|enroll?|(re)?generate)\b/;

/** Returns the words of the path, the query and the GraphQL operations, excluding any return URL. */
const getUrlWords = (normalized: NormalizedRequest) =>
  normalizeWords(
    [normalized.paths[0], normalized.query.replace(/=(%2F|\/|http)[^&]*/gi, ''), normalized.graphql?.operations].join(
      ' ',
    ),
  );

/** Returns the values that the gateway, which parses forms as UTF-8, may read for `text`. */
const listFieldReadings = (text: string) => [text, ...listLegacyEncodings(text).map(({ readAsUtf8 }) => readAsUtf8)];

function isLoginUrl(normalized: NormalizedRequest, { loginUrl }: PasswordCredential): boolean {
  const url = loginUrl ? URL.parse(loginUrl, normalized.origin) : null;
  return url?.origin === normalized.origin && url.pathname === normalized.paths[0] && !normalized.graphql;
}

/** Other requests carry the password too: signing up, changing it, confirming a deletion or a payment. */
function isNonSignInAction(normalized: NormalizedRequest): boolean {
  const { method, label = '' } = normalized.request;
  const [operation = '', ...otherOperations] = normalized.graphql?.operations ?? [];
  if (otherOperations.length > 0 || looksLikeSignUp(`${normalized.paths.join(' ')} ${operation}`)) return true;
  if (classifyUnsafeAction({ method, url: '/', fields: normalized.fields })) return true;

  // /login/password and /2fa only resemble a change of credentials, and a sign-in button may be labelled "Send".
  const urlWords = getUrlWords(normalized);
  const isStep = (SECOND_FACTOR.test(urlWords) || /\b(log|sign) ?in\b/.test(urlWords)) && !CHANGE.test(urlWords);
  const labelAction = classifyUnsafeAction({ method, url: '/', label });
  const urlActions = normalized.paths.map((path) =>
    classifyUnsafeAction({ method, url: `${path}?${normalized.query}#${operation}` }),
  );
  return [...urlActions, labelAction === 'messages' ? null : labelAction].some(
    (unsafeAction) => unsafeAction && !(unsafeAction === 'credentials' && isStep),
  );
}

function classifySignInStep(
  normalized: NormalizedRequest,
  credential: PasswordCredential,
): 'password' | 'username' | 'follow-up' | null {
  const { username, password, totpSecret } = credential;
  const { purpose, label = '', headers } = normalized.request;
  const urlWords = getUrlWords(normalized);
  const isClaimedSignIn = purpose === 'sign-in';
  const hasSignInName = isLoginUrl(normalized, credential) || looksLikeSignIn(urlWords) || looksLikeSignIn(label);
  const hasFieldValue = (text: string, field = /^/) =>
    listFieldReadings(text).some((reading) =>
      normalized.fields.some(([name, value]) => value === reading && field.test(name)),
    );

  if (hasFieldValue(password, PASSWORD_FIELD) || (hasFieldValue(password) && hasFieldValue(username)))
    return hasSignInName || isClaimedSignIn ? 'password' : null;
  const basic = `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
  if (hasSignInName && isClaimedSignIn && headers.some(([, value]) => value === basic)) return 'password';
  const isCode = ([name, value]: [string, string]) => /otp|code|token|fa\b|pin/i.test(name) && /^\d{6,8}$/.test(value);
  if (
    totpSecret &&
    normalized.fields.some(isCode) &&
    (isClaimedSignIn || hasSignInName || SECOND_FACTOR.test(urlWords))
  )
    return 'follow-up';
  // Any other password would be a guess.
  if (normalized.fields.some(([name, value]) => value && /pass|pwd/i.test(name))) return null;
  if (hasSignInName && hasFieldValue(username)) return 'username';
  // A page in the browser posts for many reasons, so its URL must match both a sign-in name and `LATER_STEP`.
  return (isClaimedSignIn ? hasSignInName || LATER_STEP.test(urlWords) : hasSignInName && LATER_STEP.test(urlWords))
    ? 'follow-up'
    : null;
}

/**
 * Recognises a sign-in from the configured credentials, so that the `purpose` claimed by the sandbox is never
 * sufficient.
 */
export function createSignInDetector(credentials: Credential[]) {
  const accounts = credentials
    .filter((credential) => credential.type === 'password')
    .map((credential) => ({ credential, signInUrls: new Set<string>(), remainingFollowUps: 0, followUpDeadline: 0 }));

  function admitStep(account: (typeof accounts)[number], normalized: NormalizedRequest): boolean {
    const step = classifySignInStep(normalized, account.credential);
    if (!step) return false;
    if (step === 'follow-up') return Date.now() < account.followUpDeadline && account.remainingFollowUps-- > 0;
    // Some identity providers put a fresh id in the path of each attempt.
    const urlKey = normalized.origin + normalized.paths[0].replace(/;.*/, '').replace(/[\w-]{20,}/g, '*');
    if (!account.signInUrls.has(urlKey) && account.signInUrls.size >= MAX_SIGN_IN_URLS) return false;
    account.signInUrls.add(urlKey);
    if (step === 'password') {
      account.remainingFollowUps = FOLLOW_UPS.count;
      account.followUpDeadline = Date.now() + FOLLOW_UPS.withinMs;
    }
    return true;
  }

  /** Whether the request is a step of a configured role's sign-in, or fetches its page. */
  return function isSignIn(normalized: NormalizedRequest): boolean {
    const { purpose, role, method } = normalized.request;
    if (purpose !== 'sign-in' && purpose !== 'browser') return false;
    if (normalized.methods.some((other) => other !== method)) return false;
    if (method === 'POST') {
      const roleAccounts = accounts.filter(({ credential }) => role === null || role === credential.role);
      return !isNonSignInAction(normalized) && roleAccounts.some((account) => admitStep(account, normalized));
    }
    const isPage =
      looksLikeSignIn(normalized.paths[0]) || accounts.some(({ credential }) => isLoginUrl(normalized, credential));
    return !normalized.isWrite && purpose === 'sign-in' && isPage;
  };
}
