import { z } from 'zod';
import { FRAMEWORK_SESSION_COOKIE_NAME, isCsrfTokenName } from '../../../policy/secret-names.ts';
import { isAccessGranted } from '../../analysis/access-control.ts';
import { buildInvalidCookieStep, parseSetCookieHeaders } from '../../analysis/cookies.ts';
import { decodeRequestText, isWriteRequest } from '../../analysis/request-text.ts';
import { isBlockPage } from '../../analysis/waf.ts';
import { assertProof, defineAssertion } from '../assertion.ts';

const FLAGS = { httpOnly: 'HttpOnly', secure: 'Secure' };

/** The cookie that carries the session was set without a protective flag. */
export const cookieFlagAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('cookie-flag'),
    flag: z.enum(['httpOnly', 'secure']),
    cookie: z.string().describe('The cookie’s name'),
    probe: z.string().describe('A page that needs the session'),
    control: z.string().describe('The same step with the header "cookie: NAME=none" added'),
  }),
  getFlawClass: ({ flag }) => (flag === 'secure' ? 'cookie-secure' : 'cookie-http-only'),
  getControlStepNames: ({ probe }) => [probe],
  describeExpectedResult: ({ flag, cookie }) =>
    `no ${FLAGS[flag]} in the Set-Cookie header that sets ${cookie}, at sign-in or here.`,

  validateProof({ flag, cookie, probe, control }, { getStep, getRequestText }) {
    assertProof(!isCsrfTokenName(cookie), `Cookie "${cookie}" holds a CSRF token, which scripts are meant to read`);
    assertProof(
      flag !== 'secure' || getStep(probe).url.startsWith('https:'),
      `Step "${probe}" (${getStep(probe).url}) must use HTTPS, because Secure has no effect otherwise`,
    );
    assertProof(
      getStep(probe).role === getStep(control).role && !isWriteRequest(getStep(probe)),
      `Step "${probe}" (${getStep(probe).method}, role ${getStep(probe).role}) must be a read with the same role as control "${control}"`,
    );
    assertProof(
      decodeRequestText(buildInvalidCookieStep(getStep(probe), cookie)) === getRequestText(control),
      `Control "${control}" must equal step "${probe}" with the header "cookie: ${cookie}=none" added`,
    );
  },

  evaluateResponses({ flag, cookie, probe, control }, execution) {
    const { getResult, getSession } = execution;
    const [probeResponse, controlResponse] = [getResult(probe).response, getResult(control).response];
    const issuedCookies = [
      ...parseSetCookieHeaders(probeResponse),
      ...parseSetCookieHeaders(controlResponse),
      ...getSession(probe).cookies,
    ];
    const latestCookie = issuedCookies.find(({ name }) => name === cookie);
    assertProof(
      latestCookie && !latestCookie[flag],
      `The application set no cookie "${cookie}" without ${FLAGS[flag]} at sign-in or in step "${probe}"`,
    );
    const isSessionCookie =
      isAccessGranted(probeResponse, execution) &&
      !isAccessGranted(controlResponse, execution) &&
      !isBlockPage(controlResponse);
    assertProof(
      isSessionCookie || FRAMEWORK_SESSION_COOKIE_NAME.test(cookie),
      `Cookie "${cookie}" does not carry the session: step "${probe}" got status ${probeResponse.status} with it, and control "${control}" got ${controlResponse.status} without it`,
    );
    return {
      evidence: `The session cookie "${cookie}" was set without ${FLAGS[flag]}.${isSessionCookie ? ' With an invalid value in it, the role was denied access.' : ''}`,
      highlights: { [probe]: null, [control]: null },
    };
  },
});
