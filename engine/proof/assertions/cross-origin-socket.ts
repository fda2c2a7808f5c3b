import { z } from 'zod';
import { isWebSocketRequest, SESSION_TOKEN } from '../../../http/websocket.ts';
import { isAccessGranted } from '../../analysis/access-control.ts';
import { isSessionSentCrossSite } from '../../analysis/cookies.ts';
import { isWriteRequest } from '../../analysis/request-text.ts';
import { diffResponses } from '../../analysis/response-diff.ts';
import { assertIdenticalExcept, assertProof, defineAssertion } from '../assertion.ts';
import { getOriginHeader, isUntrustedOrigin } from './cross-origin-read.ts';

/** The share of what only the session gets that the probe must get too. The rest may differ for each connection. */
const MIN_CONTENT_RATIO = 0.5;

/** Cross-site WebSocket hijacking: a handshake from any origin is given the session of its cookie. */
export const crossOriginSocketAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('cross-origin-socket'),
    probe: z.string().describe('A WebSocket exchange that reads, as a role, with the Origin of a host under .invalid'),
    control: z.string().describe("The same exchange with the application's own Origin"),
    signedOut: z
      .array(z.string())
      .length(2)
      .describe('The control with no role, once before and once after the others'),
  }),
  getFlawClass: () => 'websocket-hijacking',
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ probe, control, signedOut }) =>
    `the same replies to "${probe}", from an untrusted origin, as to "${control}", and other ones to "${signedOut[0]}".`,

  validateProof({ probe, control, signedOut }, plan) {
    const { getStep, getRequestText, steps } = plan;
    assertProof(
      isWebSocketRequest(getStep(probe)) && !isWriteRequest(getStep(probe)) && getStep(probe).role !== null,
      `Step "${probe}" must be a WebSocket exchange that reads, with a role`,
    );
    assertProof(
      isUntrustedOrigin(getOriginHeader(getStep(probe))) && !isUntrustedOrigin(getOriginHeader(getStep(control))),
      `Step "${probe}" must send an Origin of "null" or under .invalid, and control "${control}" must not`,
    );
    assertIdenticalExcept(plan, [probe, control], /\norigin: .*/i);
    assertProof(
      new Set(signedOut).size === 2 &&
        signedOut.every((name) => getStep(name).role === null && getRequestText(name) === getRequestText(control)),
      `Steps ${signedOut.join(' and ')} must be distinct, anonymous and otherwise equal to control "${control}"`,
    );
    assertProof(
      !getRequestText(probe).includes(SESSION_TOKEN) && !steps.some(({ captures }) => captures?.length),
      `Step "${probe}" must not send a token, which a page on another site would not have`,
    );
  },

  evaluateResponses({ probe, control, signedOut }, execution) {
    const { getResult, getStep, getSession } = execution;
    const [probeResult, controlResult] = [getResult(probe), getResult(control)];
    assertProof(
      getSession(probe).headers.join() === 'cookie',
      `The session of step "${probe}" uses the headers [${getSession(probe).headers.join(', ')}], but a browser adds only cookies automatically`,
    );
    assertProof(
      [probeResult, controlResult].every(({ response }) => isAccessGranted(response, execution)) &&
        probeResult.response.status === controlResult.response.status,
      `Step "${probe}" (status ${probeResult.response.status}) must be accepted as control "${control}" is (status ${controlResult.response.status})`,
    );
    const anonymousResults = signedOut.map(getResult);
    assertProof(
      anonymousResults.every(({ response }) => response.status < 500 && response.status !== 429),
      `The anonymous steps failed (status ${anonymousResults.map(({ response }) => response.status).join(' and ')})`,
    );
    const sessionWords = diffResponses([controlResult], anonymousResults).leftOnly;
    const sharedWords = diffResponses([controlResult, probeResult], anonymousResults).leftOnly;
    assertProof(
      sharedWords.length > 0 && sharedWords.length >= sessionWords.length * MIN_CONTENT_RATIO,
      `Step "${probe}" gets nothing that control "${control}" gets and an anonymous user does not`,
    );
    const origin = getOriginHeader(getStep(probe));
    const isSentCrossSite = isSessionSentCrossSite(getSession(probe));
    return {
      evidence: `A WebSocket handshake with the session cookie and the origin ${origin} was accepted, and got what the application's own origin gets and an anonymous user does not.${isSentCrossSite ? '' : ' SameSite blocks the cookie on cross-site requests, so review whether every host of this site is trusted.'}`,
      highlights: { [probe]: null, [control]: null, [signedOut[0] ?? '']: null },
      needsReview: !isSentCrossSite,
    };
  },
});
