import { z } from 'zod';
import { tryParseJson } from '../../../lib/json.ts';
import { isAccessGranted } from '../../analysis/access-control.ts';
import { isSessionSentCrossSite } from '../../analysis/cookies.ts';
import { findOwnerName, findPersonalField } from '../../analysis/ownership.ts';
import { isWriteRequest } from '../../analysis/request-text.ts';
import type { HttpResponse } from '../../client/client.ts';
import { assertProof, assertSameEndpoint, defineAssertion } from '../assertion.ts';

const CALL_START =
  /^\s*(?:\/\*\*\/\s*)?(?:typeof [\w$.]{1,100} ===? ['"]function['"] && |[\w$.]{1,100} ?&& ?)?(?<callback>[\w$.]{1,100})\s*\(/;

/** Returns the callback and its JSON argument, if a `<script>` element on another site could run the response. */
export function parseJsonp(response: HttpResponse) {
  const isBlocked =
    (/nosniff/i.test(response.header('x-content-type-options') ?? '') &&
      !/(?:java|ecma)script/i.test(response.header('content-type') ?? '')) ||
    /^same-/i.test(response.header('cross-origin-resource-policy') ?? '');
  const match = CALL_START.exec(response.text);
  if (isBlocked || !match) return undefined;
  const json = response.text.slice(match[0].length, response.text.lastIndexOf(')'));
  const data = tryParseJson(json);
  return typeof data === 'object' && data !== null
    ? { callback: match.groups?.callback ?? '', payload: { ...response, text: json } }
    : undefined;
}

/** A signed-in user's data is served as a script, which any site can load. */
export const jsonpReadAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('jsonp-read'),
    probe: z.string().describe('A GET as a role, with no header, whose response is a call with JSON as its argument'),
    signedOut: z.string().describe('The same request with no role'),
    control: z.string().describe('The probe without its callback parameter'),
  }),
  getFlawClass: () => 'jsonp',
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ probe, signedOut }) =>
    `a function call with the user’s data in the response to "${probe}", and no such data in the response to "${signedOut}".`,

  validateProof({ probe, signedOut, control }, plan) {
    const { getStep, getRequestText, steps } = plan;
    assertSameEndpoint(plan, probe, control);
    const { role, method, headers } = getStep(probe);
    assertProof(
      role !== null && getStep(signedOut).role === null && getRequestText(probe) === getRequestText(signedOut),
      `Step "${probe}" must have a role (it has ${role}), and step "${signedOut}" must send the same request anonymously`,
    );
    assertProof(
      method === 'GET' &&
        headers.length === 0 &&
        !isWriteRequest(getStep(probe)) &&
        steps.every(({ captures }) => !captures),
      `Step "${probe}" must be a read-only GET with no header and no captured value, as a script element sends it`,
    );
  },

  evaluateResponses({ probe, signedOut }, execution) {
    const { getResult, getStep, getSession, roles } = execution;
    const [jsonp, anonymousJsonp] = [probe, signedOut].map((name) => parseJsonp(getResult(name).response));
    assertProof(
      jsonp && isAccessGranted(jsonp.payload, execution),
      `The response to step "${probe}" (status ${getResult(probe).response.status}) is not a script that passes data to a function`,
    );
    const role = roles.find(({ name }) => name === getStep(probe).role);
    const hasUserData = (payload: HttpResponse) => findOwnerName(payload, role) ?? findPersonalField(payload);
    const anonymousResponse = anonymousJsonp?.payload ?? getResult(signedOut).response;
    const isAnonymousDenied = anonymousResponse.status < 500 && !isAccessGranted(anonymousResponse, execution);
    assertProof(
      isAnonymousDenied || (hasUserData(jsonp.payload) && !hasUserData(anonymousResponse)),
      `The anonymous step "${signedOut}" (status ${anonymousResponse.status}) got the same kind of data, so it is public`,
    );
    assertProof(
      getSession(probe).headers.join() === 'cookie',
      `The session of step "${probe}" uses the headers [${getSession(probe).headers.join(', ')}], but a browser adds only cookies automatically`,
    );
    const isSentCrossSite = isSessionSentCrossSite(getSession(probe));
    return {
      evidence: `Data that needs the session cookie was served as a script that passes it to the function ${jsonp.callback}.${isSentCrossSite ? '' : ' SameSite blocks the cookie on cross-site requests, so review whether every host of this site is trusted.'}`,
      highlights: { [probe]: null, [signedOut]: null },
      needsReview: !isSentCrossSite,
    };
  },
});
