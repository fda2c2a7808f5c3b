import { workspaceScopedRoutes } from '../../../api/routes/index.ts';
import { expectSuccess } from '../../support/service.ts';
import { expectError, NONEXISTENT_ID } from '../support/fixture.ts';

export function defineErrorAndLimitTests(fixture) {
  let api;
  beforeAll(async () => {
    ({ api } = await fixture.createTenant());
  });

  test.each([
    [`/pentests/${NONEXISTENT_ID}`, 'Scan'],
    [`/pentests/${NONEXISTENT_ID}/targets`, 'Scan'],
    [`/issues/${NONEXISTENT_ID}`, 'Issue'],
    ['/issues/VULN-1/retests', 'Issue'],
    [`/issues/VULN-${'9'.repeat(40)}`, 'Issue'],
    [`/fixes/${NONEXISTENT_ID}`, 'Fix'],
  ])('rule 1: %s names what was not found', (path, kind) =>
    expectError(api.get(path), 404, `^${kind} not found or not in this workspace$`),
  );

  test('rule 2: on every route, a malformed issue reference is 400 and names the parameter and the value', async () => {
    for (const { method, path } of workspaceScopedRoutes.filter(
      (route) => route.path.includes(':issueId') && !route.needs,
    )) {
      const url = path.replace(':issueId', 'VULN-abc').replace(/:\w+/g, NONEXISTENT_ID);
      await expectError(api.call(method.toUpperCase(), url), 400, /issueId.*UUID or.*label.*"VULN-abc"/);
    }
  });

  test('an unknown path is a JSON 404, and so is every path under /webhooks', async () => {
    for (const path of ['/nothing', '/webhooks', `/webhooks/github/${NONEXISTENT_ID}`])
      await expectError(api.post(path), 404);
  });

  test.each([
    ['over 1 MiB', JSON.stringify({ name: 'x'.repeat(2 ** 20) }), 413, 'larger than the limit'],
    ['nested 100,000 deep', `{"name":${'['.repeat(1e5)}${']'.repeat(1e5)}}`, 400, 'nested more than 32'],
    ['with a NUL', '{"name":"a\\u0000","description":"x"}', 400, 'name: .*NUL'],
    ['with a lone surrogate', '{"name":"a","description":"\\ud800"}', 400, 'description: .*Unicode'],
    ['in UTF-16', Buffer.from('\uFEFF{"name":"a","description":"x"}', 'utf16le'), 400, 'not a valid JSON'],
  ])('a body %s is rejected with an error that names the cause', (_, body, status, message) =>
    expectError(api.post('/apps', body), status, message),
  );

  test('a body with a byte-order mark, CRLF and the wrong content type is read', async () => {
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    const app = await expectSuccess(
      api.call('POST', '/apps', '\uFEFF{"name":"Café",\r\n"description":"x"}\r\n', headers),
    );
    expect(app.name).toBe('Café');
  });
}
