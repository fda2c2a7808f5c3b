import type { EndpointSpec } from '../../../contracts/surface.ts';
import { isAccessGranted, isAdminPath } from '../../analysis/access-control.ts';
import type { TargetRole } from '../../client/client.ts';
import { isOfferedToRole } from '../../proof/access-intent.ts';
import { MissingCaptureError } from '../../proof/replay.ts';
import type { EndpointCheck } from '../../scanner/check.ts';
import { buildNotFoundRequest } from '../../scanner/origin-context.ts';
import { findRefusedSibling } from './refused-sibling.ts';

/** Whether `endpoint` is a GET without path parameters that was observed only on the pages of privileged roles. */
function isLinkedForPrivilegedOnly({ method, path, recipe }: EndpointSpec, roles: TargetRole[]): boolean {
  const observingRoles = Object.keys(recipe.seenBy ?? {});
  return (
    method === 'GET' &&
    !path.includes('{') &&
    observingRoles.length > 0 &&
    observingRoles.every((name) => roles.some((role) => role.name === name && role.privileged))
  );
}

export const functionLevelAuthorizationCheck: EndpointCheck = {
  id: 'function-level-authorization',
  title: 'Access to a privileged function',
  cwe: 'CWE-862',
  cvss: { score: 8.1, vector: 'CVSS:3.1/AV:N/AC:L/PR:L/UI:N/S:U/C:H/I:H/A:N' },
  description:
    'The endpoint serves an unprivileged role as it does a privileged one, although the application otherwise keeps that role from this function or data.',
  method:
    'An unprivileged role gets the same result as a `privileged` one, and an anonymous user does not. The role’s own pages do not link to it, and a sibling route refuses the role, the response has another user’s personal data, or it is linked for privileged roles (`in-review`).',
  remediation:
    'Check the caller’s role on the server for each such route and GraphQL operation. Hiding the link is not enough.',
  budget: 100,
  scope: 'endpoint',
  isApplicable: (endpoint, roles) =>
    new Set(roles.map(({ privileged }) => privileged)).size === 2 &&
    endpoint.type !== 'auth-endpoint' &&
    (isAdminPath(endpoint.path) || isLinkedForPrivilegedOnly(endpoint, roles)),

  async *run(target) {
    const { roles, role, baseline } = target;
    const privilegedRole =
      roles.find(({ name, privileged }) => privileged && name === role) ??
      roles.find((candidate) => candidate.privileged);
    for (const { name } of roles.filter(({ privileged }) => !privileged)) {
      if (isOfferedToRole(target.endpoint, name, target.surface)) continue;
      const probe = target.buildStep('unprivileged role', [], name);
      try {
        if (!isAccessGranted((name === role ? baseline : await target.send(probe)).response, target)) continue;
      } catch (error) {
        // A role that cannot open the form has no CSRF token for it.
        if (error instanceof MissingCaptureError) continue;
        throw error;
      }
      const steps = [
        target.buildStep('privileged role', [], privilegedRole?.name),
        probe,
        target.buildStep('anonymous', [], null),
        buildNotFoundRequest('nonexistent URL', name, probe.url),
      ];
      const [privileged, , signedOut, absent] = steps.map((step) => step.name);
      const sibling =
        isAdminPath(target.endpoint.path) && (await findRefusedSibling(target, name, privilegedRole?.name));
      const siblingSteps = sibling
        ? [sibling, { ...sibling, name: 'sibling route, privileged', role: privilegedRole?.name ?? null }]
        : [];
      const proof = target.buildProof([...steps, ...siblingSteps], {
        kind: 'cross-role-function',
        privileged,
        probe: probe.name,
        signedOut,
        absent,
        ...(sibling && { sibling: sibling.name, siblingControl: siblingSteps[1]?.name }),
      });
      // The anonymous step cannot fetch a CSRF token, so it reuses the last role's.
      yield { proof: { ...proof, steps: proof.steps.filter((step) => step.role !== null || !step.captures) } };
    }
  },
};
