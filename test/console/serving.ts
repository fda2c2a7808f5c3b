export function defineServingTests(fixture) {
  const fetchPath = (path, headers = {}) =>
    fetch(fixture.service.origin + path, { headers: { accept: 'text/html', ...headers } });

  test('a page allows no inline script, and has a unique style nonce', async () => {
    const responses = await Promise.all(['/', '/w/acme/issues/VULN-1'].map((path) => fetchPath(path)));
    const policies = responses.map(({ headers }) => headers.get('content-security-policy'));
    expect(policies[0]).toContain("script-src 'self';");
    expect(policies[0]).not.toMatch(/unsafe|https?:/);
    expect(policies[0]).not.toBe(policies[1]);
    expect(await responses[0].text()).toContain(`nonce="${/'nonce-(.+?)'/.exec(policies[0])[1]}"`);
  });

  test('an asset is hashed, cached as immutable, and the same in every encoding', async () => {
    const [path] = /\/assets\/console-\w+\.js/.exec(await (await fetchPath('/')).text());
    const responses = await Promise.all(
      ['br, gzip', 'gzip, br;q=0', 'identity'].map((encoding) => fetchPath(path, { 'accept-encoding': encoding })),
    );
    expect(responses.map(({ headers }) => headers.get('content-encoding'))).toEqual(['br', 'gzip', null]);
    expect(responses[0].headers.get('cache-control')).toContain('immutable');
    expect(new Set(await Promise.all(responses.map((response) => response.text()))).size).toBe(1);
  });

  test.each([
    '/api/v1/none',
    '/mcp/none',
    '/webhooks/none',
    '/health/none',
    '/.well-known/none',
    '/assets/..%2Fpackage.json',
  ])('%s stays a JSON 404', async (path) => {
    const response = await fetchPath(path);
    expect([response.status, await response.json()]).toEqual([404, { error: expect.any(String) }]);
  });
}
