import { z } from 'zod';
import type { ProofStep } from '../../../contracts/proof.ts';
import { isAccessGranted } from '../../analysis/access-control.ts';
import { isSessionSentCrossSite } from '../../analysis/cookies.ts';
import { isWriteRequest } from '../../analysis/request-text.ts';
import type { HttpResponse } from '../../client/client.ts';
import { assertProof, defineAssertion } from '../assertion.ts';

export const getOriginHeader = ({ headers }: ProofStep) => headers.find(([name]) => /^origin$/i.test(name))?.[1] ?? '';

/** Whether `origin` is one that no application trusts intentionally. A sandboxed frame on any site sends `null`. */
export const isUntrustedOrigin = (origin: string) => /^(?:null|https?:\/\/[\w.-]+\.invalid)$/.test(origin);

export const allowsCredentialedRead = (response: HttpResponse, origin: string) =>
  response.header('access-control-allow-origin') === origin &&
  response.header('access-control-allow-credentials') === 'true';

/** CORS allows any origin to read an authenticated page. */
export const crossOriginReadAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('cross-origin-read'),
    probe: z.string().describe('A read as a role, with an Origin header of "null" or of a host under .invalid'),
    signedOut: z.string().describe('The same request with no role'),
  }),
  getFlawClass: () => 'cors',
  getControlStepNames: ({ probe }) => [probe],
  describeExpectedResult: ({ probe }) =>
    `the untrusted origin in Access-Control-Allow-Origin, and Access-Control-Allow-Credentials, in the response to "${probe}".`,

  validateProof({ probe, signedOut }, { getStep, getRequestText }) {
    assertProof(
      getStep(probe).role !== null && getStep(signedOut).role === null,
      `Step "${probe}" must have a role (it has ${getStep(probe).role}), and step "${signedOut}" must be anonymous`,
    );
    assertProof(
      getRequestText(probe) === getRequestText(signedOut) && !isWriteRequest(getStep(probe)),
      `Steps "${probe}" and "${signedOut}" must send the same read-only request`,
    );
    assertProof(
      isUntrustedOrigin(getOriginHeader(getStep(probe))),
      `The Origin header of step "${probe}" ("${getOriginHeader(getStep(probe))}") may be a trusted origin; use "null" or a host under .invalid`,
    );
    assertProof(
      !/access-control/i.test(getRequestText(probe)),
      `Step "${probe}" must not send "access-control" itself`,
    );
  },

  evaluateResponses({ probe, signedOut }, execution) {
    const { getResult, getStep, getSession } = execution;
    const { response } = getResult(probe);
    const origin = getOriginHeader(getStep(probe));
    assertProof(
      allowsCredentialedRead(response, origin),
      `The response to step "${probe}" does not allow the origin ${origin} with credentials`,
    );
    assertProof(
      isAccessGranted(response, execution) && !isAccessGranted(getResult(signedOut).response, execution),
      `Step "${probe}" (status ${response.status}) must be granted access, and the anonymous step "${signedOut}" (status ${getResult(signedOut).response.status}) denied`,
    );
    assertProof(
      getSession(probe).headers.join() === 'cookie',
      `The session of step "${probe}" uses the headers [${getSession(probe).headers.join(', ')}], but a browser adds only cookies automatically`,
    );
    const isSentCrossSite = isSessionSentCrossSite(getSession(probe));
    return {
      evidence: `A page that needs the session cookie may be read, with credentials, by the origin ${origin}.${isSentCrossSite ? '' : ' SameSite blocks the cookie on cross-site requests, so review whether every host of this site is trusted.'}`,
      highlights: { [probe]: `access-control-allow-origin: ${origin}`, [signedOut]: null },
      needsReview: !isSentCrossSite,
    };
  },
});
