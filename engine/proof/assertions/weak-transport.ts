import { z } from 'zod';
import { isSuccessResponse } from '../../analysis/response-diff.ts';
import type { HttpResponse } from '../../client/client.ts';
import { assertProof, defineAssertion } from '../assertion.ts';

/** Automatic renewal happens well before this, except for certificates that are valid for only days. */
const EXPIRY_WARNING_MS = 2 * 24 * 3_600_000;

/** Loopback is exempt, because its traffic crosses no network. */
export const isCleartext = (response: HttpResponse) =>
  response.remote === true && response.url.startsWith('http:') && isSuccessResponse(response);

export const isCertificateExpiring = ({ certificate, remote }: HttpResponse) =>
  remote === true && certificate !== undefined && Date.parse(certificate.validTo) - Date.now() < EXPIRY_WARNING_MS;

/** The site is served without TLS, or its certificate is about to expire. */
export const weakTransportAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('weak-transport'),
    fault: z.enum(['cleartext', 'certificate-expiry']),
    probe: z.string().describe('A GET for a normal page'),
    control: z.string().describe('The same again'),
  }),
  getFlawClass: ({ fault }) => fault,
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ fault }) =>
    fault === 'cleartext' ? 'a page, and not a redirect to HTTPS.' : 'the certificate’s "expire date", with curl -v.',

  validateProof({ probe, control }, { getStep, getRequestText }) {
    assertProof(
      probe !== control && getRequestText(probe) === getRequestText(control),
      `Control "${control}" must be a separate step that repeats the request of step "${probe}"`,
    );
    assertProof(
      getStep(probe).method === 'GET' && !getStep(probe).url.includes('/.well-known/'),
      `Step "${probe}" (${getStep(probe).method} ${getStep(probe).url}) must be a GET outside /.well-known/`,
    );
  },

  evaluateResponses({ fault, probe, control }, { getResult }) {
    const { response } = getResult(probe);
    const isVulnerable = fault === 'cleartext' ? isCleartext : isCertificateExpiring;
    assertProof(
      isVulnerable(response) && isVulnerable(getResult(control).response),
      `The responses to steps "${probe}" and "${control}" do not both show the weakness "${fault}"`,
    );
    return {
      evidence:
        fault === 'cleartext'
          ? 'The site answered over plain HTTP, and did not redirect to HTTPS.'
          : `The certificate is valid only until ${response.certificate?.validTo}.`,
      highlights: { [probe]: null },
    };
  },
});
