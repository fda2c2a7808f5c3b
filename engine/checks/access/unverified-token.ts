import { JWT_MUTATIONS } from '../../../contracts/proof.ts';
import { isAccessGranted, selectAuthenticatedPages } from '../../analysis/access-control.ts';
import type { SiteCheck } from '../../scanner/check.ts';
import { buildBaselineStep } from '../../scanner/reference-pages.ts';
import { runIfPolicyAllows } from '../../scanner/resources.ts';

const MAX_PAGES = 6;

export const unverifiedTokenCheck: SiteCheck = {
  id: 'unverified-token',
  title: 'JWT accepted without a valid signature',
  cwe: 'CWE-347',
  cvss: { score: 9.1, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:N' },
  description: 'The server trusts a token without verifying its signature, so anyone can forge a token for any user.',
  method:
    'A role’s own token, with its claims unchanged, is accepted with a wrong signature or with none, and the request is denied without it. No key is guessed.',
  remediation: 'Verify each token against a fixed algorithm and key before reading its claims. Never only decode it.',
  budget: 60,
  scope: 'site',

  async *run(originContext) {
    const jwtPattern = new RegExp(JWT_MUTATIONS.unsigned[0]);
    const pages = selectAuthenticatedPages(originContext.surface, originContext.origin, MAX_PAGES);
    for (const { name: role } of pages.length > 0 ? originContext.roles : []) {
      if (
        !(await originContext.getSessionHeaders(role, `${originContext.origin}/`)).some(([, value]) =>
          jwtPattern.test(value),
        )
      )
        continue;
      for (const page of pages) {
        const genuine = buildBaselineStep(page, 'genuine token', role);
        for (const token of ['wrong-signature', 'unsigned'] as const) {
          const probe = { ...genuine, name: 'forged token', token };
          const result = await runIfPolicyAllows(originContext, () => originContext.send(probe));
          if (!result || !isAccessGranted(result.response, originContext)) continue;
          const control = { ...genuine, name: 'no token', token: 'removed' as const };
          const assertion = { kind: 'forged-token', genuine: genuine.name, probe: probe.name, control: control.name };
          yield { proof: { steps: [genuine, probe, control], assertion } };
        }
      }
      return;
    }
  },
};
