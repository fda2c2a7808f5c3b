import { getExternalHost } from '../../proof/assertions/redirect.ts';
import type { EndpointCheck } from '../../scanner/check.ts';
import { buildBrowserStep, getDomFlows, isPossibleHtmlPage } from '../../scanner/dom-flows.ts';

export const domOpenRedirectCheck: EndpointCheck = {
  id: 'dom-open-redirect',
  title: 'DOM-based open redirect',
  cwe: 'CWE-601',
  cvss: { score: 6.1, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N' },
  description:
    'The page’s script navigates to a destination that it reads from the URL, on any host. A link to the application’s own domain can lead to a phishing page.',
  method:
    'A marker in the URL is traced to a navigation sink, and Chromium then tries to navigate to a reserved host name.',
  remediation:
    'Resolve the destination with `new URL(value, location.origin)`, and navigate only if its origin is the page’s own or on an allowlist.',
  budget: 60,
  scope: 'endpoint',
  isApplicable: isPossibleHtmlPage,

  async *run(target) {
    const flows = await getDomFlows(target);
    const navigationFlows = flows.filter(
      ({ sink, value, marker }) => sink === 'navigation' && value.replace(/[?#].*/, '').includes(marker),
    );
    for (const input of new Set(navigationFlows.map((flow) => flow.input))) {
      for (const prefix of ['https://', '//', '/']) {
        const steps = [
          buildBrowserStep(target, 'external host', [[input, prefix + getExternalHost()]]),
          target.buildStep('baseline URL'),
        ];
        const assertion = { kind: 'redirect', via: 'dom', probe: 'external host', control: 'baseline URL' };
        yield { input, proof: target.buildProof(steps, assertion) };
      }
    }
  },
};
