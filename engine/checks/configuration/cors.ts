import type { ProofStep } from '../../../contracts/proof.ts';
import { selectAuthenticatedPages } from '../../analysis/access-control.ts';
import { allowsCredentialedRead } from '../../proof/assertions/cross-origin-read.ts';
import type { SiteCheck } from '../../scanner/check.ts';
import { buildBaselineStep } from '../../scanner/reference-pages.ts';
import { runIfPolicyAllows } from '../../scanner/resources.ts';

const MAX_PAGES = 12;

export const corsCheck: SiteCheck = {
  id: 'cors',
  title: 'Any site may read signed-in pages (CORS)',
  cwe: 'CWE-942',
  cvss: { score: 6.5, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:U/C:H/I:N/A:N' },
  description:
    'The server lets an untrusted origin read responses with credentials. A site that a user visits can read their data.',
  method:
    'A page that requires the session cookie allows credentials for a reserved host name, or for the origin `null`. A sample of pages from each section of the site is tested.',
  remediation: 'Compare the Origin header with an allowlist of complete origins, and never allow `null`.',
  budget: 80,
  scope: 'site',

  async *run(originContext) {
    const { protocol, hostname } = new URL(originContext.origin);
    // The first also bypasses a server that compares only a prefix of the host name.
    const untrustedOrigins = [`${protocol}//${hostname.replace(/[^\w.-]/g, '')}.assay.invalid`, 'null'];
    const pages = selectAuthenticatedPages(originContext.surface, originContext.origin, MAX_PAGES);
    const role = originContext.roles[0]?.name;
    if (!role || pages.length === 0) return;
    if ((await originContext.getSessionHeaders(role, `${originContext.origin}/`)).some(([name]) => name !== 'cookie'))
      return;
    for (const page of pages) {
      for (const origin of untrustedOrigins) {
        const baselineStep = buildBaselineStep(page, 'untrusted origin', role);
        const probe: ProofStep = { ...baselineStep, headers: [...baselineStep.headers, ['origin', origin]] };
        const result = await runIfPolicyAllows(originContext, () => originContext.send(probe));
        if (!result || !allowsCredentialedRead(result.response, origin)) continue;
        const steps = [probe, { ...probe, name: 'anonymous', role: null }];
        yield { proof: { steps, assertion: { kind: 'cross-origin-read', probe: probe.name, signedOut: 'anonymous' } } };
      }
    }
  },
};
