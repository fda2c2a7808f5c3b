import { findEndpointForStep } from '../analysis/access-control.ts';
import { isWriteRequest } from '../analysis/request-text.ts';
import { RequestNotSentError } from '../client/client.ts';
import { type PassedVerdict, verifyProof } from './verify.ts';

/** The kinds of assertion whose result does not depend on who sends the steps. */
const ROLE_INDEPENDENT_KINDS = new Set([
  'address-taken',
  'called-back',
  'condition',
  'delay',
  'evaluated',
  'fetched',
  'file-content',
  'file-exists',
  'filter-escape',
  'header-added',
  'query-operator',
  'redirect',
  'script-ran',
  'stack-trace',
  'stored-syntax-error',
  'syntax-error',
]);

/**
 * Replays the proof of `verdict` anonymously, and then as each unprivileged role if it uses a privileged one. Returns
 * the first verdict that is as conclusive, or else `verdict`.
 */
export async function reducePrivileges(
  verdict: PassedVerdict,
  options: Parameters<typeof verifyProof>[1],
): Promise<PassedVerdict> {
  const { steps, assertion } = verdict.proof;
  const { roles } = options.client;
  // A page that another role reads keeps that role.
  const attackerRole = (steps.find(isWriteRequest) ?? steps.find(({ role }) => role !== null))?.role;
  if (!ROLE_INDEPENDENT_KINDS.has(assertion.kind) || !attackerRole) return verdict;
  // A read is tried even so, because a schema's global `security` also covers its public routes.
  const hasAuthenticatedWrite = steps.some(
    (step) => isWriteRequest(step) && findEndpointForStep(step, options.surface ?? [])?.authRequired,
  );
  const unprivilegedRoles = roles.filter(({ privileged }) => !privileged).map(({ name }) => name);
  const candidateRoles = [
    ...(hasAuthenticatedWrite ? [] : [null]),
    ...(verdict.privilegesRequired === 'H' ? unprivilegedRoles : []),
  ];
  for (const role of candidateRoles) {
    try {
      const candidate = await verifyProof(
        { assertion, steps: steps.map((step) => ({ ...step, role: step.role === attackerRole ? role : step.role })) },
        options,
      );
      if (candidate.passed && (verdict.needsReview || !candidate.needsReview)) return candidate;
    } catch (error) {
      // The vulnerability is already proven, so a request that is not sent must not lose it.
      if (!(error instanceof RequestNotSentError)) throw error;
    }
  }
  return verdict;
}
