import { z } from 'zod';
import { formatPlaceholder, NONCE, PLACEHOLDER_PATTERN } from '../../../contracts/proof.ts';
import { getPathWords } from '../../analysis/access-control.ts';
import { isSessionSentCrossSite } from '../../analysis/cookies.ts';
import { isWriteRequest } from '../../analysis/request-text.ts';
import { assertProof, assertStepOrder, defineAssertion } from '../assertion.ts';
import { getOriginHeader, isUntrustedOrigin } from './cross-origin-read.ts';

/** The content types that a cross-site form can send without a preflight. */
const FORM_CONTENT_TYPE_PATTERN = /^(?:application\/x-www-form-urlencoded|multipart\/form-data|text\/plain)\b/i;
const BROWSER_HEADER_PATTERN = /^(?:content-type|origin|referer|sec-fetch-site)$/i;
/** An application may store a user's searches, but forging one is harmless. */
export const SEARCH_PATH_PATTERN = /\b(?:search|find|filter|query|preview|lookup)\b/;

/** Returns the marker that the forged or the anonymous submission stores. */
export const getSubmissionMarker = (submitter: 'forged' | 'visitor', nonce = formatPlaceholder(NONCE)) =>
  `zq${submitter[0]}${nonce}`;

/** CSRF: a form on another site changes a signed-in user's data. */
export const forgedRequestAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('forged-request'),
    probe: z
      .string()
      .describe(
        `A form POST as a role that stores ${getSubmissionMarker('forged')}, with an Origin under .invalid, Sec-Fetch-Site: cross-site, and no token`,
      ),
    signedOut: z.string().describe(`The same with no role, and ${getSubmissionMarker('visitor')}`),
    read: z.string().describe('A later page, as the role, that shows what was stored'),
  }),
  getFlawClass: () => 'csrf',
  getControlStepNames: ({ read }) => [read],
  describeExpectedResult: ({ probe, signedOut, read }) =>
    `the text of "${probe}" in the response to "${read}", and not that of "${signedOut}".`,

  validateProof({ probe, signedOut, read }, plan) {
    const { getStep, getRequestText, steps } = plan;
    const { role, method, headers } = getStep(probe);
    assertStepOrder(plan, [probe, signedOut, read]);
    assertProof(
      role && getStep(read).role === role && getStep(signedOut).role === null,
      `Steps "${probe}" (role ${role}) and "${read}" (role ${getStep(read).role}) must use the same role, and step "${signedOut}" must be anonymous`,
    );
    assertProof(
      method === 'POST' && !SEARCH_PATH_PATTERN.test(getPathWords(getStep(probe))),
      `Step "${probe}" (${method} ${getStep(probe).url}) must be a POST that changes data`,
    );
    assertProof(
      isUntrustedOrigin(getOriginHeader(getStep(probe))),
      `The Origin header of step "${probe}" ("${getOriginHeader(getStep(probe))}") must be "null" or a host under .invalid`,
    );
    assertProof(
      /^sec-fetch-site: cross-site$/im.test(getRequestText(probe)),
      `Step "${probe}" must send "Sec-Fetch-Site: cross-site", as a browser would`,
    );
    const isSendable = ([name, value]: [string, string]) =>
      BROWSER_HEADER_PATTERN.test(name) &&
      (!/type/i.test(name) || FORM_CONTENT_TYPE_PATTERN.test(value)) &&
      (!/referer/i.test(name) || value.startsWith(`${getOriginHeader(getStep(probe))}/`));
    assertProof(
      headers.every(isSendable),
      `Step "${probe}" sends the header "${headers.find((header) => !isSendable(header))?.[0]}" in a way that a cross-site form cannot`,
    );
    const expectedAnonymousText = getRequestText(probe).replaceAll(
      getSubmissionMarker('forged'),
      getSubmissionMarker('visitor'),
    );
    assertProof(
      expectedAnonymousText === getRequestText(signedOut) && expectedAnonymousText !== getRequestText(probe),
      `Steps "${probe}" and "${signedOut}" must differ only in their markers, ${getSubmissionMarker('forged')} and ${getSubmissionMarker('visitor')}`,
    );
    const remainder = getRequestText(probe).replaceAll(getSubmissionMarker('forged'), '');
    assertProof(
      !PLACEHOLDER_PATTERN.test(remainder) && !/[\w-]{32}/.test(remainder.replace(/^.*\n/, '')),
      `Step "${probe}" sends a captured value or a token of 32 or more characters, which another site could not know`,
    );
    const otherSteps = steps.filter(({ name }) => name !== probe && name !== signedOut);
    assertProof(
      !otherSteps.some(
        (otherStep) => isWriteRequest(otherStep) || getRequestText(otherStep.name).includes(formatPlaceholder(NONCE)),
      ),
      `Steps other than "${probe}" and "${signedOut}" must be read-only and must not send the nonce`,
    );
  },

  evaluateResponses({ probe, signedOut, read }, { getResult, getStep, getSession, nonce }) {
    assertProof(
      isSessionSentCrossSite(getSession(probe)),
      `A browser would not add the session of role ${getStep(probe).role} to the cross-site request of step "${probe}"`,
    );
    const { text } = getResult(read).response;
    // An error page may reflect the rejected form, in this response or the next.
    assertProof(
      getResult(probe).response.status < 400 && text.includes(getSubmissionMarker('forged', nonce)),
      `Step "${probe}" (status ${getResult(probe).response.status}) failed, or its marker is not in the response to step "${read}"`,
    );
    assertProof(
      !/(?:csrf|xsrf|forgery|token)[^<>]{0,40}(?:invalid|missing|fail|expired|mismatch)|(?:invalid|missing|expired)[^<>]{0,20}token/i.test(
        text,
      ),
      `The response to step "${read}" reports an invalid or missing CSRF token`,
    );
    assertProof(
      !text.includes(getSubmissionMarker('visitor', nonce)),
      `The marker of the anonymous step "${signedOut}" is in the response to step "${read}", so the form needs no session`,
    );
    return {
      evidence: `A form sent as if from another site, with only the cookies of ${getStep(probe).role} and no CSRF token, changed that user's data. Without the cookies it did not.`,
      highlights: {
        [probe]: null,
        [signedOut]: null,
        [read]: `The page shows "${getSubmissionMarker('forged', nonce)}"`,
      },
    };
  },
});
