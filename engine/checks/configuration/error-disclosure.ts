import type { ProofStep } from '../../../contracts/proof.ts';
import { buildCsrfFetchStep, buildRequestStep } from '../../analysis/request-builder.ts';
import { findStackFrame } from '../../analysis/stack-traces.ts';
import type { SiteCheck } from '../../scanner/check.ts';
import { buildGetStep, buildNotFoundRequest, type OriginContext } from '../../scanner/origin-context.ts';
import { runIfPolicyAllows } from '../../scanner/resources.ts';

/**
 * Builds requests that cause errors in the framework itself: an unknown path, invalid percent-encoding and invalid
 * JSON.
 */
function buildMalformedRequests({ origin, surface }: OriginContext): ProofStep[] {
  const publicEndpoints = surface.filter(
    (endpoint) => endpoint.origin === origin && !endpoint.authRequired && !buildCsrfFetchStep(endpoint, '', null),
  );
  const endpointWithId = publicEndpoints.find(({ method, path }) => method === 'GET' && path.includes('{'));
  const endpointWithJsonBody = publicEndpoints.find(
    ({ method, recipe }) => method === 'POST' && recipe.inputs.some(({ position }) => position === 'json'),
  );
  const pathInputs = endpointWithId?.recipe.inputs.filter(({ position }) => position === 'path') ?? [];
  return [
    buildNotFoundRequest('error', null, `${origin}/`),
    ...(endpointWithId
      ? [
          buildRequestStep(
            endpointWithId,
            'error',
            null,
            pathInputs.map((input) => ({ input, value: '%c0', raw: true })),
          ),
        ]
      : []),
    ...(endpointWithJsonBody ? [{ ...buildRequestStep(endpointWithJsonBody, 'error', null, []), body: '{' }] : []),
  ];
}

const listRecordedRequests = ({ origin, stackTraceRequests }: OriginContext) =>
  stackTraceRequests.filter((steps) => steps.at(-1)?.url.startsWith(`${origin}/`));

export const errorDisclosureCheck: SiteCheck = {
  id: 'error-disclosure',
  title: 'Stack traces in error pages',
  cwe: 'CWE-209',
  cvss: { score: 3.7, vector: 'CVSS:3.1/AV:N/AC:H/PR:N/UI:N/S:U/C:L/I:N/A:N' },
  description:
    'Error pages reveal the server’s source files and libraries, which helps an attacker to find other vulnerabilities.',
  method:
    'An error response, to any check’s probe or to a malformed request, contains a stack frame that was not in the request.',
  remediation: 'Turn debug mode off, log the error on the server, and return a generic message.',
  budget: 40,
  scope: 'site',
  getObservationKey: async (originContext) => String(listRecordedRequests(originContext).length || ''),

  async *run(originContext) {
    const buildProposal = (steps: ProofStep[]) => ({
      proof: {
        steps: [...steps, buildGetStep('home page', null, `${originContext.origin}/`)],
        assertion: { kind: 'stack-trace', probe: steps.at(-1)?.name, control: 'home page' },
      },
    });
    for (const steps of listRecordedRequests(originContext)) yield buildProposal(steps);
    for (const step of buildMalformedRequests(originContext)) {
      const result = await runIfPolicyAllows({ recordGap() {} }, () => originContext.send(step));
      if (result && findStackFrame(result.response)) yield buildProposal([step]);
    }
  },
};
