import { isReadEndpoint } from '../../analysis/access-control.ts';
import { findExcessiveData } from '../../proof/assertions/secret-in-reply.ts';
import type { EndpointCheck } from '../../scanner/check.ts';
import { buildNotFoundRequest } from '../../scanner/origin-context.ts';

export const excessDataCheck: EndpointCheck = {
  id: 'excess-data',
  title: 'Secrets in a response',
  cwe: 'CWE-213',
  cvss: { score: 7.5, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N' },
  description: 'The response contains whole user records, with passwords, password hashes or other users’ keys.',
  method:
    'The baseline JSON response to an anonymous user or an unprivileged role has such a field next to a username. The evidence names the field and stores no value.',
  remediation:
    'Build each response from an allowlist of fields, remove debugging routes, and rotate the secrets that were exposed.',
  budget: 4,
  scope: 'endpoint',
  isApplicable: (endpoint) => isReadEndpoint(endpoint),
  // A debugging route is fixed by removing it.
  statusesAfterFix: [404],
  isFixedByDenial: true,

  async *run(target) {
    const { baseline, role, roles, endpoint } = target;
    if (!findExcessiveData(baseline.response, role, roles)) return;
    for (const roleName of new Set([...(endpoint.authRequired ? [] : [null]), role])) {
      const probe = target.buildStep('read', [], roleName);
      const absent = buildNotFoundRequest('nonexistent URL', roleName, `${target.origin}/`);
      yield {
        proof: target.buildProof([probe, absent], { kind: 'secret-in-reply', probe: probe.name, absent: absent.name }),
      };
    }
  },
};
