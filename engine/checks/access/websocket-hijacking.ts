import type { ProofStep } from '../../../contracts/proof.ts';
import { isGraphqlQueryPath, stripSelector } from '../../../http/endpoint-key.ts';
import { isWebSocketEndpoint } from '../../../http/websocket.ts';
import { isAccessGranted } from '../../analysis/access-control.ts';
import type { EndpointCheck } from '../../scanner/check.ts';
import { buildBaselineStep } from '../../scanner/reference-pages.ts';
import { runIfPolicyAllows } from '../../scanner/resources.ts';

const MAX_MESSAGES = 4;

const replaceOrigin = (step: ProofStep, origin: string): ProofStep => ({
  ...step,
  headers: [...step.headers.filter(([name]) => name !== 'origin'), ['origin', origin]],
});

export const websocketHijackingCheck: EndpointCheck = {
  id: 'websocket-hijacking',
  title: 'Cross-site WebSocket hijacking',
  cwe: 'CWE-1385',
  cvss: { score: 6.5, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:U/C:H/I:N/A:N' },
  description:
    'The WebSocket handshake authenticates by cookie and accepts any origin. A site that a user visits can open the socket as that user, send messages and read the replies.',
  method:
    'A handshake with the session cookie and the origin of a reserved host name gets what one from the application’s own origin gets, and two anonymous handshakes do not.',
  remediation: 'Compare the handshake’s Origin header with an allowlist of complete origins, or require a CSRF token.',
  budget: 40,
  scope: 'endpoint',
  isApplicable: (endpoint, roles) => roles.length > 0 && endpoint.method === 'GET' && isWebSocketEndpoint(endpoint),

  async *run(target) {
    const { endpoint, surface } = target;
    const role = target.role ?? target.roles[0]?.name;
    if (!role) return;
    const { protocol, hostname } = new URL(endpoint.origin);
    // It also bypasses a server that compares only a prefix of the host name.
    const untrustedOrigin = `${protocol}//${hostname.replace(/[^\w.-]/g, '')}.assay.invalid`;
    const readMessages = surface.filter(
      (other) =>
        isWebSocketEndpoint(other) &&
        isGraphqlQueryPath(other.path) &&
        other.origin + stripSelector(other.path) === endpoint.origin + stripSelector(endpoint.path),
    );
    let isMessageRefused = false;
    for (const exchange of [...readMessages.slice(0, MAX_MESSAGES), endpoint]) {
      // A server may accept every handshake and check its origin for each message.
      if (exchange === endpoint && isMessageRefused && !target.baseline.response.text) return;
      // A page on another site cannot fetch the socket's token.
      if (exchange.recipe.prerequisites) {
        isMessageRefused = true;
        continue;
      }
      const control = buildBaselineStep(exchange, 'own origin', role);
      const probe = replaceOrigin({ ...control, name: 'untrusted origin' }, untrustedOrigin);
      const result = await runIfPolicyAllows(target, () => target.replay([probe]));
      const response = result?.[0]?.response;
      if (!response || !isAccessGranted(response, target) || (exchange !== endpoint && !response.text)) {
        isMessageRefused ||= response !== undefined;
        continue;
      }
      const signedOut = ['anonymous', 'anonymous again'];
      const [before, after] = signedOut.map((name): ProofStep => ({ ...control, name, role: null })) as [
        ProofStep,
        ProofStep,
      ];
      const assertion = { kind: 'cross-origin-socket', probe: probe.name, control: control.name, signedOut };
      yield { proof: { steps: [before, control, probe, after], assertion } };
    }
  },
};
