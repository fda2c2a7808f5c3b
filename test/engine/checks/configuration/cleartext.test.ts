import helmet from 'helmet';
import { createTestApp, describeCheck, withTester } from '../../../support/checks.ts';
import { addCookieSessions, HOME_ENDPOINT, PASSWORD_CREDENTIALS } from '../../../support/sessions.ts';

describeCheck('cleartext', {
  routes: (app, safe) =>
    app.use((_request, response) => (safe ? response.redirect('https://shop.test/') : response.send('Shop'))),
  setup: { remote: true },
  expectedFindings: ['site'],
});

test('a development server on loopback is not reported for lacking TLS, HSTS or Secure', async () => {
  const app = createTestApp((expressApp) => {
    expressApp
      .use(helmet({ strictTransportSecurity: false }))
      .get('/', (_request, response) => response.send('<h1>Shop</h1>'));
    addCookieSessions(expressApp, { httpOnly: true });
  });
  await withTester(app, { credentials: PASSWORD_CREDENTIALS }, async ({ scan }) => {
    expect((await scan([HOME_ENDPOINT], ['cleartext', 'security-headers', 'cookie-secure'])).findings).toEqual([]);
  });
}, 60_000);
