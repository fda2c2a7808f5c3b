import { buildEndpoint, createTestApp, describeCheck, escapeHtml, withTester } from '../../../support/checks.ts';
import { addCookieSessions, PASSWORD_CREDENTIALS, requireSession } from '../../../support/sessions.ts';

function addRoutes(app, safe, cookieOptions = {}) {
  addCookieSessions(app, cookieOptions);
  const addForm = (path, isGenuine, guard = requireSession) => {
    const texts = [];
    app.get(path, guard, (_request, response) =>
      response.send(`<input name="csrf" value="t0k3n">${escapeHtml(texts)}`),
    );
    app.post(path, guard, (request, response) => {
      if (isGenuine(request)) texts.push(request.body.text);
      response.redirect(303, path);
    });
  };
  addForm('/bio', (request) => !safe || request.get('sec-fetch-site') !== 'cross-site');
  addForm('/ignored', ({ body }) => !safe || body.csrf === 't0k3n');
  addForm('/checked', ({ body }) => body.csrf === 't0k3n');
  addForm(
    '/guestbook',
    () => true,
    (_request, _response, next) => next(),
  );
}

const csrfInputs = [{ position: 'form', name: 'csrf', value: '', kind: 'anti-forgery' }];
const buildFormEndpoint = (path, extraInputs = []) =>
  buildEndpoint(`POST ${path}`, { form: { text: 'a' } }, { authRequired: true, formPage: path, extraInputs });
const setup = { credentials: PASSWORD_CREDENTIALS };

describeCheck('csrf', {
  routes: addRoutes,
  setup,
  endpoints: [
    buildFormEndpoint('/bio'),
    buildFormEndpoint('/ignored', csrfInputs),
    buildFormEndpoint('/checked', csrfInputs),
    buildFormEndpoint('/guestbook'),
  ],
  expectedFindings: ['POST /bio', 'POST /ignored'],
});

test('a SameSite session cookie prevents a finding', async () => {
  await withTester(
    createTestApp((app) => addRoutes(app, false, { sameSite: 'lax', httpOnly: true })),
    setup,
    async ({ scan }) => {
      expect((await scan([buildFormEndpoint('/bio')], ['csrf'])).findings).toEqual([]);
    },
  );
}, 60_000);
