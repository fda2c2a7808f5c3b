import type { GatewayResponse, PolicyDenialRule } from '../../contracts/gateway.ts';
import type { Scope, VerifiedOrigin } from '../../contracts/scope.ts';
import { decideByEffect } from '../../policy/classify-endpoint.ts';
import { UNSAFE_ACTION_DESCRIPTIONS, type UnsafeAction } from '../../policy/unsafe-actions.ts';
import type { AccountTracker } from './account-tracker.ts';
import type { ClassifiedRequest } from './classification.ts';
import type { NormalizedRequest } from './normalized-request.ts';
import { isAllowedAction, isExcluded, violatesRule } from './scope-rules.ts';

export type PolicyDenial = Extract<GatewayResponse, { outcome: 'refused' }>;

/** A request with all that the gateway knows about it. */
export interface AssessedRequest {
  normalized: NormalizedRequest;
  classified: ClassifiedRequest;
  /** Whether it is a step of a configured role's sign-in. */
  isSignIn: boolean;
  /** Whether it addresses only resources that the run created, or restores what one of its writes changed. */
  isOwned: boolean;
}

export const denyRequest = (rule: PolicyDenialRule, reason: string, incomplete = false): PolicyDenial => ({
  outcome: 'refused',
  rule,
  reason,
  incomplete,
});

/** Names that can belong to no real site, and so cannot select another one on the same server. */
const RESERVED_HOST = /^([\w-]+\.)*(invalid|example|test|example\.(com|net|org))(:\d+)?$/i;

const denyUnsafeAction = (unsafeAction: UnsafeAction) =>
  denyRequest('guarded', `It looks as if it ${UNSAFE_ACTION_DESCRIPTIONS[unsafeAction]}`);

function checkHostHeader(normalized: NormalizedRequest): PolicyDenial | null {
  const expectedHost = normalized.origin.replace(/^\w+:\/\//, '');
  const hasForeignHost = normalized.request.headers.some(
    ([name, value]) => /^host$/i.test(name) && value.toLowerCase() !== expectedHost && !RESERVED_HOST.test(value),
  );
  return hasForeignHost ? denyRequest('scope', 'The Host header names a site that is not verified') : null;
}

function checkStagingWrite({ classified, isOwned }: AssessedRequest): PolicyDenial | null {
  const { effect, evidence, createsAccount } = classified;
  if (effect === 'create' && createsAccount)
    return denyRequest(
      'write-policy',
      "It creates an account, which Assay may be unable to remove; list it in the app's allowedActions to have it tested",
    );
  const decision = decideByEffect(effect, 'staging');
  if (decision === 'send' || isOwned) return null;
  const rule =
    decision === 'skip'
      ? "a request of unknown effect is not sent; set the endpoint's effect to have it tested"
      : 'only resources that the run created are changed';
  return denyRequest('write-policy', `${evidence}, and on staging ${rule}`);
}

/** Returns why the request may not be sent to a verified origin, or null if it may. */
export function checkVerifiedOrigin(
  assessed: AssessedRequest,
  scope: Scope,
  { environment }: VerifiedOrigin,
  accounts: AccountTracker,
): PolicyDenial | null {
  const { classified, isSignIn, isOwned } = assessed;
  const isWrite = isSignIn ? assessed.normalized.isWrite : classified.effect !== 'read';
  // For the rules that follow, a GET or GraphQL query that is a command counts as a POST.
  const methods = [
    ...new Set([...assessed.normalized.methods, ...(isWrite && !assessed.normalized.isWrite ? ['POST'] : [])]),
  ];
  const normalized = { ...assessed.normalized, methods, isWrite };

  const hostDenial = checkHostHeader(normalized);
  if (hostDenial) return hostDenial;
  const rule = scope.rules.find((candidate) => violatesRule(normalized, candidate, isSignIn));
  if (rule) return denyRequest('disallowed', `The app's disallowedActions say: ${rule.source}`);
  if (isSignIn && isWrite) return null;
  if (!isSignIn && scope.excluded.some((endpoint) => isExcluded(normalized, endpoint)))
    return denyRequest('disallowed', 'The endpoint is excluded from scans');

  const allowsWrites = environment === 'staging' || environment === 'disposable';
  const isAllowed = isAllowedAction(normalized, scope.allowedActions);
  const mayDelete =
    (allowsWrites && isOwned) || (environment === 'disposable' && !accounts.addressesAccount(normalized));
  const unsafeAction = classified.unsafeActions.values().find((kind) => kind !== 'delete' || !mayDelete);
  if (unsafeAction && !isAllowed) return denyUnsafeAction(unsafeAction);
  // `allowedActions` is how an owner says that a GET with an unsafe name is harmless.
  if (!isWrite || (isAllowed && (allowsWrites || !assessed.normalized.isWrite))) return null;
  if (environment === 'production') return denyRequest('write-policy', 'A production domain gets no writes');
  if (environment === null)
    return denyRequest('write-policy', "The domain's environment was never chosen, so it gets no writes", true);
  if (!isOwned && (accounts.changesLogin(normalized) || accounts.setsPassword(normalized)))
    return denyUnsafeAction('credentials');
  return environment === 'staging' ? checkStagingWrite(assessed) : null;
}

/** Returns why the request may not be sent to a support origin, or null if it may. */
export function checkSupportOrigin({ normalized, classified, isSignIn }: AssessedRequest): PolicyDenial | null {
  const { purpose } = normalized.request;
  if ((purpose !== 'browser' && purpose !== 'sign-in') || (normalized.isWrite && !isSignIn)) {
    return denyRequest(
      'scope',
      `${normalized.origin} is a support origin: it only serves the browser's assets and the sign-in`,
    );
  }
  const [unsafeAction] = normalized.isWrite ? [] : classified.unsafeActions;
  return checkHostHeader(normalized) ?? (unsafeAction ? denyUnsafeAction(unsafeAction) : null);
}
