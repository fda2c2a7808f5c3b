import { spawnSync } from 'node:child_process';
import { openShopDatabase } from '../../demo/database.ts';
import { type Shop, startShop } from '../../demo/index.ts';
import { SERVICE_PATHS } from '../../demo/services.ts';
import { importSchema } from '../../importers/index.ts';

describe.each([
  ['the vulnerable shop', false],
  ['the fixed shop', true],
])('%s', (_name, safe) => {
  let shop: Shop;
  beforeAll(async () => {
    shop = await startShop({ safe });
  });
  afterAll(() => shop.close());

  const sendGet = (path, cookie = '') => fetch(shop.url + path, { redirect: 'manual', headers: { cookie } });
  const fetchText = async (path, cookie?) => (await sendGet(path, cookie)).text();
  const getSetCookie = (response) => response.headers.get('set-cookie').split(';')[0];

  async function submitLogin(fields) {
    const page = await sendGet('/login');
    const [, token] = /name="csrf_token" value="([^"]+)"/.exec(await page.text());
    const body = new URLSearchParams({ csrf_token: token, ...fields });
    return fetch(`${shop.url}/login`, {
      method: 'POST',
      redirect: 'manual',
      headers: { cookie: getSetCookie(page) },
      body,
    });
  }

  async function signIn(role) {
    const { username, password } = shop.credentials.find((credential) => credential.role === role);
    return getSetCookie(await submitLogin({ username, password }));
  }

  test('has each of the six vulnerabilities only in the vulnerable variant', async () => {
    const fetchCatalog = (condition) => fetchText(`/catalog?category=coffee' AND '1'='${condition}`);
    const vulnerabilities = {
      sqlError: (await fetchText("/api/reviews?product=1'")).includes('SQLITE_ERROR'),
      sqlBoolean: (await fetchCatalog(1)) !== (await fetchCatalog(2)),
      xss: (await fetchText('/search?q=<i>x</i>')).includes('<i>x</i>'),
      traversal: (await fetchText('/guides?file=../../../../etc/passwd')).includes('root:x:0:0'),
      redirect: (await sendGet('/go?next=//assay.invalid')).headers.get('location') === '//assay.invalid',
      crossUser: (await fetchText('/orders/1041', await signIn('bob'))).includes('Alice Example'),
    };
    expect(Object.keys(vulnerabilities).filter((name) => vulnerabilities[name])).toEqual(
      safe ? [] : Object.keys(vulnerabilities),
    );
  });

  test('links each customer to their own orders, and denies anonymous users and customers access to the rest', async () => {
    const [alice, bob, admin] = await Promise.all(['alice', 'bob', 'admin'].map(signIn));
    expect((await fetchText('/orders', alice)).match(/\/orders\/\d+/g)).toEqual(['/orders/1041', '/orders/1043']);
    expect((await fetchText('/orders', bob)).match(/\/orders\/\d+/g)).toEqual(['/orders/1042', '/orders/1044']);
    expect((await sendGet('/orders/1041')).headers.get('location')).toBe('/login');
    expect((await sendGet('/api/orders/1041', bob)).status).toBe(404);
    expect((await sendGet('/admin', bob)).status).toBe(403);
    expect((await sendGet('/admin', admin)).status).toBe(200);
    expect((await sendGet('/orders/1041', admin)).status).toBe(200);
  });

  test('requires the CSRF token, and returns the same response for every failed sign-in', async () => {
    const [{ username, password }] = shop.credentials;
    expect((await submitLogin({ username, password, csrf_token: 'forged' })).status).toBe(403);
    const submitWrongPassword = async (name) => {
      const response = await submitLogin({ username: name, password: 'wrong' });
      return [response.status, (await response.text()).replace(/value="[^"]+"/g, '')];
    };
    expect(await submitWrongPassword('nobody')).toEqual(await submitWrongPassword(username));
    expect((await sendGet('/login')).headers.get('set-cookie')).toMatch(/HttpOnly; SameSite=Lax/);
    expect((await sendGet('/')).headers.has('content-security-policy')).toBe(safe);
  });

  test('serves every request that its OpenAPI document describes', async () => {
    const { endpoints, skipped } = importSchema(await fetchText('/openapi.json'), { origin: shop.url });
    expect([endpoints.length, skipped]).toEqual([13, []]);
    // The flows need an earlier step's id; test/agent/pentest.test.ts follows them.
    const standaloneEndpoints = endpoints.filter(({ path }) => !Object.hasOwn(SERVICE_PATHS, path.replace('/api', '')));
    expect(standaloneEndpoints).toHaveLength(4);
    const alice = await signIn('alice');
    for (const { path, recipe, authRequired } of standaloneEndpoints) {
      const values = Object.fromEntries(recipe.inputs.map(({ name, value }) => [name, value]));
      const url = `${path.replace('{id}', values.id)}?${new URLSearchParams(values)}`;
      expect((await sendGet(url, alice)).status).toBe(200);
      expect((await sendGet(url)).status).toBe(authRequired ? 401 : 200);
    }
  });

  test('reads no file of the host', async () => {
    expect((await sendGet(`/guides?file=../../../..${import.meta.filename}`)).status).toBe(404);
  });
});

test.each([
  "ATTACH ':memory:' AS other",
  "SELECT load_extension('none')",
  'DELETE FROM products',
  'PRAGMA database_list',
  'WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i FROM n) SELECT * FROM n',
])('the database rejects %s', (sql) => {
  expect(() => openShopDatabase([]).prepare(sql)).toThrow(/not authorized/);
});

test('starting and closing the shop prints nothing', () => {
  const script = "const { startShop } = await import('./demo/index.ts'); await (await startShop({})).close();";
  expect(spawnSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' })).toMatchObject({
    status: 0,
    stdout: '',
    stderr: '',
  });
});
