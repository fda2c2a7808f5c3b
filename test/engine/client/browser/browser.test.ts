import { createBrowser } from '../../../../engine/client/browser/index.ts';
import { addFormLogin, buildPasswordCredential, useTestSites, withClient } from '../../../support/site.ts';

const serve = useTestSites();

test('a page posts and follows redirects as a role, gets past dialogs, and reaches nothing out of scope', async () => {
  const other = await serve();
  const site = await serve((app) => {
    const { guard } = addFormLogin(app);
    app.post('/notes', guard, ({ body }, response) => response.redirect(`/shown?text=${body.text}`));
    app.get('/shown', guard, ({ user, query }, response) =>
      response.send(`<p>${user} wrote ${query.text}</p><iframe src="/away"></iframe><script>alert(1); fetch('${other.origin}/a');
        open('${other.origin}/b'); new WebSocket('${other.origin.replace('http', 'ws')}/c'); open('/unseen')</script>`),
    );
    app.get('/away', (_request, response) => response.redirect(`${other.origin}/d`));
  });
  await withClient(
    { origin: site.origin, environment: 'staging', credentials: [buildPasswordCredential('alice')] },
    async ({ client }) => {
      const browser = createBrowser(client);
      try {
        await browser.withPage({ role: 'alice' }, async ({ navigate, page, blockedNavigations }) => {
          const headers = [['content-type', 'application/x-www-form-urlencoded']];
          const response = await navigate({ method: 'POST', url: `${site.origin}/notes`, headers, body: 'text=hi' });
          expect([response.status, await page.textContent('p'), blockedNavigations]).toEqual([
            302,
            'alice wrote hi',
            [`${other.origin}/d`],
          ]);
          await expect(navigate({ method: 'GET', url: `${site.origin}/logout` })).rejects.toMatchObject({
            code: 'guarded',
          });
        });
      } finally {
        await browser.close();
      }
    },
  );
  expect([other.hits, site.count('GET /unseen')]).toEqual([[], 0]);
});
