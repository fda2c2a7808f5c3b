import type { EndpointSpec } from '../../../contracts/surface.ts';
import { normalizeWords } from '../../../policy/unsafe-actions.ts';
import { isAccessGranted, isAdminPath, isReadEndpoint } from '../../analysis/access-control.ts';
import { findOwnerRole } from '../../analysis/ownership.ts';
import { PRIVATE_RESOURCE_PATTERN } from '../../proof/assertions/unguarded.ts';
import { MissingCaptureError } from '../../proof/replay.ts';
import type { EndpointCheck } from '../../scanner/check.ts';
import { buildNotFoundRequest } from '../../scanner/origin-context.ts';
import { findRefusedSibling } from './refused-sibling.ts';

const shouldRequireAuthentication = (endpoint: EndpointSpec) =>
  endpoint.authRequired === true || (isReadEndpoint(endpoint) && isAdminPath(endpoint.path));

export const missingAuthenticationCheck: EndpointCheck = {
  id: 'missing-authentication',
  title: 'Missing authentication',
  cwe: 'CWE-306',
  cvss: { score: 7.5, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N' },
  description: 'The endpoint serves requests that have no session, so anyone who can reach it can use it.',
  method:
    'An anonymous user gets a user’s private data, personal data from an administrative endpoint, or the same response as a role from an endpoint that is declared to require authentication and whose sibling route does. A nonexistent URL returns no such content.',
  remediation: 'Require a session for all routes in one place, and list the public ones as exceptions.',
  budget: 20,
  scope: 'endpoint',
  isApplicable: (endpoint, roles) =>
    endpoint.type !== 'auth-endpoint' &&
    (shouldRequireAuthentication(endpoint) ||
      (roles.length > 0 && isReadEndpoint(endpoint) && PRIVATE_RESOURCE_PATTERN.test(normalizeWords(endpoint.path)))),
  isFixedByDenial: true,

  async *run(target) {
    const { role, baseline } = target;
    if (!isAccessGranted(baseline.response, target)) return;
    if (!shouldRequireAuthentication(target.endpoint) && !findOwnerRole(baseline.response, target.roles)) return;
    const probe = target.buildStep('anonymous', [], null);
    try {
      if (role !== null && !isAccessGranted((await target.send(probe)).response, target)) return;
    } catch (error) {
      // An anonymous user who cannot open the form has no CSRF token for it.
      if (error instanceof MissingCaptureError) return;
      throw error;
    }
    const absent = buildNotFoundRequest('nonexistent URL', null, probe.url);
    const signedIn =
      role === null || target.buildProof([probe], { kind: '' }).steps.length > 1 ? [] : [target.buildStep('signed in')];
    const sibling = target.endpoint.authRequired ? await findRefusedSibling(target, null) : undefined;
    yield {
      proof: target.buildProof([...signedIn, probe, absent, ...(sibling ? [sibling] : [])], {
        kind: 'unguarded',
        probe: probe.name,
        signedIn: signedIn[0]?.name,
        absent: absent.name,
        ...(sibling && { sibling: sibling.name }),
      }),
    };
  },
};
