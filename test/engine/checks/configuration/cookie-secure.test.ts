import { describeCheck } from '../../../support/checks.ts';
import { addCookieSessions, HOME_ENDPOINT, PASSWORD_CREDENTIALS } from '../../../support/sessions.ts';
import { createTestCa } from '../../../support/tls.ts';

const authority = createTestCa();

describeCheck('cookie-secure', {
  routes: (app, safe) => addCookieSessions(app, { httpOnly: true, secure: safe }),
  setup: { credentials: PASSWORD_CREDENTIALS, tls: authority.issue('127.0.0.1'), caCertificate: authority.certificate },
  endpoints: [HOME_ENDPOINT],
  expectedFindings: ['site'],
});
