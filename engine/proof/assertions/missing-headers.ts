import { z } from 'zod';
import { isSuccessResponse } from '../../analysis/response-diff.ts';
import { isBlockPage } from '../../analysis/waf.ts';
import type { HttpResponse } from '../../client/client.ts';
import { assertProof, defineAssertion } from '../assertion.ts';

/** Returns the security headers that `response` lacks. Most of them apply only to HTML pages. */
export function listMissingSecurityHeaders(response: HttpResponse): string[] {
  if (!isSuccessResponse(response) || isBlockPage(response)) return [];
  const getHeaderValues = (headerName: string) =>
    response.headers.flatMap(([name, value]) => (name === headerName ? value : [])).join();
  const isPage = /text\/html/i.test(getHeaderValues('content-type'));
  const policy = getHeaderValues('content-security-policy');
  const isMissingByHeader = {
    'Content-Security-Policy': isPage && !policy && !/http-equiv=["']?content-security-policy/i.test(response.text),
    'X-Frame-Options or frame-ancestors':
      isPage && !/frame-ancestors/i.test(policy) && !/deny|sameorigin/i.test(getHeaderValues('x-frame-options')),
    'X-Content-Type-Options': isPage && !/nosniff/i.test(getHeaderValues('x-content-type-options')),
    // HSTS is not required on loopback, where it would force HTTPS for every other server on that host name.
    'Strict-Transport-Security':
      response.remote &&
      response.url.startsWith('https:') &&
      !/max-age="?0*[1-9]/i.test(getHeaderValues('strict-transport-security')),
  };
  return Object.entries(isMissingByHeader).flatMap(([name, isMissing]) => (isMissing ? name : []));
}

/** A page lacks the security headers with which browsers mitigate attacks. */
export const missingHeadersAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('missing-headers'),
    probe: z.string().describe('A GET for a normal page'),
    control: z.string().describe('The same again'),
  }),
  getFlawClass: () => 'security-headers',
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ probe }) => `the headers of the response to "${probe}".`,

  validateProof({ probe, control }, { getStep, getRequestText }) {
    assertProof(
      probe !== control && getRequestText(probe) === getRequestText(control),
      `Control "${control}" must be a separate step that repeats the request of step "${probe}"`,
    );
    assertProof(
      getStep(probe).method === 'GET' && getStep(probe).headers.length === 0,
      `Step "${probe}" must be a GET without headers, but is a ${getStep(probe).method} with ${getStep(probe).headers.length}`,
    );
  },

  evaluateResponses({ probe, control }, { getResult, getStep }) {
    const missingInControl = listMissingSecurityHeaders(getResult(control).response);
    const missing = listMissingSecurityHeaders(getResult(probe).response).filter((name) =>
      missingInControl.includes(name),
    );
    assertProof(
      missing.length > 0,
      `No security header is missing from both the responses to steps "${probe}" and "${control}"`,
    );
    return {
      evidence: `The response for ${new URL(getStep(probe).url).pathname} lacks: ${missing.join('; ')}.`,
      highlights: { [probe]: null },
    };
  },
});
