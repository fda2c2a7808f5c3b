import { buildEndpoint, createTestApp, describeCheck, withTester } from '../../../support/checks.ts';
import { addCookieSessions, HOME_ENDPOINT, PASSWORD_CREDENTIALS } from '../../../support/sessions.ts';

describeCheck('cookie-http-only', {
  routes: (app, safe) => addCookieSessions(app, { httpOnly: safe }),
  setup: { credentials: PASSWORD_CREDENTIALS },
  endpoints: [HOME_ENDPOINT],
  expectedFindings: ['site'],
});

test('a session cookie that only an inner page sets is reported', async () => {
  const app = createTestApp((expressApp) => {
    expressApp.get('/', (_request, response) => response.send('Home'));
    expressApp.get('/cart', (_request, response) => response.cookie('PHPSESSID', 'f3a9c27d41b8e605').send('Cart'));
  });
  await withTester(app, {}, async ({ scan }) => {
    const endpoints = [buildEndpoint('GET /cart', { query: { q: '1' } })];
    const { findings } = await scan(endpoints, ['sql-injection', 'cookie-http-only']);
    expect(findings).toMatchObject([{ checkId: 'cookie-http-only', endpoint: null }]);
  });
}, 60_000);
