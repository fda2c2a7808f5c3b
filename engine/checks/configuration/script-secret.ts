import { findScriptSecrets } from '../../proof/assertions/secret-in-script.ts';
import type { SiteCheck } from '../../scanner/check.ts';
import { buildNotFoundRequest } from '../../scanner/origin-context.ts';
import { fetchServedDocuments, SERVED_SCRIPTS_BUDGET, toVersionlessPath } from '../../scanner/served-scripts.ts';

export const scriptSecretCheck: SiteCheck = {
  id: 'script-secret',
  title: 'Secret in a served script',
  cwe: 'CWE-798',
  cvss: { score: 7.5, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N' },
  description: 'A script that is served to browsers contains a credential, which everyone who loads it can read.',
  method:
    'A script, or an inline script of a public page, has a token in its issuer’s format, a private key or a URL with a password. A random value that is only named like a secret is `in-review`. The value is neither stored nor tried.',
  remediation: 'Revoke the credential, and make the requests that need it from the server.',
  budget: SERVED_SCRIPTS_BUDGET,
  scope: 'site',

  async *run(originContext) {
    const { pages, scripts } = await fetchServedDocuments(originContext);
    // A layout repeats its inline script on every page.
    const reportedValues = new Set<string>();
    for (const { step, response } of [...scripts, ...pages.filter((page) => page.step.role === null)]) {
      const values = findScriptSecrets(response).map(({ value }) => value);
      if (values.every((value) => reportedValues.has(value))) continue;
      for (const value of values) reportedValues.add(value);
      const absent = buildNotFoundRequest('nonexistent URL', step.role, step.url);
      yield {
        endpoint: { method: 'GET', path: toVersionlessPath(step.url) },
        proof: {
          steps: [step, absent],
          assertion: { kind: 'secret-in-script', probe: step.name, absent: absent.name },
        },
      };
    }
  },
};
