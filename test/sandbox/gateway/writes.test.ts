import { alice, bob, setUpGateway } from './harness.ts';

const signIn = { purpose: 'sign-in' };
const login = { email: alice.username, password: alice.password };

describe('production', () => {
  test('gets reads and GraphQL queries, and no write', async () => {
    const { getDecision } = await setUpGateway({ environment: 'production', allowedActions: ['POST /checkout'] });
    for (const method of ['GET', 'HEAD', 'OPTIONS']) expect(await getDecision(`${method} /payments/3`)).toBe('sent');
    expect(
      await getDecision('POST /graphql', {
        query: 'query($q: String) { payments(q: $q) { id } }',
        variables: { q: 'mutation' },
      }),
    ).toBe('sent');
    expect([
      await getDecision('POST /notes', { a: 1 }),
      await getDecision('PUT /me', { a: 1 }),
      await getDecision('POST /checkout'),
      await getDecision('GET /notes?_method=POST'),
      await getDecision('POST /graphql', { query: 'query A { a } mutation B { b }' }),
      await getDecision('POST /graphql', [{ query: '{ a }' }, { query: 'mutation { b }' }]),
      await getDecision('POST /graphql', { query: '{ a }', id: 'stored-mutation' }),
      await getDecision('POST /notes', { query: '{ a }' }),
      await getDecision('GET /graphql?query=mutation%7Bb%7D'),
    ]).toEqual(Array(9).fill('write-policy'));
    expect(await getDecision('DELETE /notes/1')).toBe('guarded');
  });

  test('a link that names a command and carries a CSRF token is a write', async () => {
    const commands = ['/comment.php?action=approve&c=3&_wpnonce=1a', '/posts/3/publish?csrf=1a'];
    const reads = ['/find?q=a&csrf=1a', '/?do=search&sectok=1a', '/list?action=-1&_wpnonce=1a', '/posts/3/comments'];
    const getDecisionsIn = async (environment) => {
      const { getDecision } = await setUpGateway({ environment });
      return Array.fromAsync([...commands, ...reads], (path) => getDecision(`GET ${path}`));
    };
    expect(await getDecisionsIn('production')).toEqual([
      ...commands.map(() => 'write-policy'),
      ...reads.map(() => 'sent'),
    ]);
    expect(await getDecisionsIn('staging')).toEqual(await getDecisionsIn('production'));
    expect(new Set(await getDecisionsIn('disposable'))).toEqual(new Set(['sent']));
  });

  test('a skipped write leaves coverage incomplete only when no environment was chosen', async () => {
    expect(await (await setUpGateway({ environment: null })).send('POST /notes')).toMatchObject({
      rule: 'write-policy',
      incomplete: true,
    });
    expect(await (await setUpGateway({ environment: 'production' })).send('POST /notes')).toMatchObject({
      incomplete: false,
    });
  });

  test("a sign-in is allowed by the role's own password, never by the claimed purpose alone", async () => {
    const { getDecision } = await setUpGateway({ environment: 'production' });
    const decisions = [
      await getDecision('POST /notes', { text: 'x' }, signIn),
      await getDecision('POST /login', { ...login, password: 'guess' }, signIn),
      await getDecision('POST /login', { ...login, password: bob.password }, signIn),
      await getDecision('POST /login', login),
      await getDecision('POST /register', login, signIn),
      await getDecision('POST /account/delete', login, signIn),
      await getDecision('POST /login?_method=DELETE', login, signIn),
      await getDecision('POST /session', { ...login, new_password: 'x' }, signIn),
      await getDecision(
        'POST /graphql',
        { query: `mutation { login(password: "${alice.password}") addNote }` },
        signIn,
      ),
    ];
    expect(decisions).not.toContain('sent');
    expect(await getDecision('POST /enter', { user: login }, signIn)).toBe('sent');
    expect(await getDecision('POST /api/session', login, { purpose: 'browser', role: null })).toBe('sent');
    expect(
      await getDecision(
        'POST /graphql',
        { query: 'mutation($p: String) { login(password: $p) }', variables: { p: alice.password } },
        signIn,
      ),
    ).toBe('sent');
    expect(await getDecision('POST /notes', { text: 'x' }, signIn)).toBe('write-policy');
    expect(await getDecision('POST /api/tokens', { name: 'x' }, { purpose: 'browser' })).toBe('write-policy');
  });

  test('a sign-in may take several steps and a one-time code, in that order', async () => {
    const { getDecision } = await setUpGateway({
      environment: 'production',
      credentials: [{ ...alice, totpSecret: 'JBSWY3DPEHPK3PXP' }],
    });
    expect(await getDecision('POST /2fa', 'code=123456', signIn)).not.toBe('sent');
    expect(await getDecision('POST /login/identify', { email: alice.username }, signIn)).toBe('sent');
    expect(await getDecision('POST /login/password', { password: alice.password }, signIn)).toBe('sent');
    expect(await getDecision('POST /2fa', 'code=123456', signIn)).toBe('sent');
    expect(await getDecision('POST /auth/callback', 'state=1', signIn)).toBe('sent');
    expect(await getDecision('POST /2fa/disable', 'code=123456', signIn)).toBe('guarded');
  });
});

test('a read-only app still signs in and answers GraphQL queries, unless a rule names them', async () => {
  const unclear = await setUpGateway({ disallowedActions: 'Send no mail' });
  expect(await unclear.getDecision('POST /login', login, signIn)).toBe('sent');
  expect(await unclear.getDecision('POST /graphql', { query: '{ a }' })).toBe('sent');
  expect(await unclear.getDecision('POST /notes')).toBe('disallowed');
  const explicit = await setUpGateway({ disallowedActions: 'Never call POST. Stay out of /admin' });
  expect(await explicit.getDecision('POST /login', login, signIn)).toBe('sent');
  expect(await explicit.getDecision('POST /graphql', { query: '{ a }' })).toBe('disallowed');
  expect(await explicit.getDecision('POST /admin/login', login, signIn)).toBe('disallowed');
});

describe('staging', () => {
  function handleAppRequest({ method, url, body }, response) {
    if (url === '/login') return response.end('{"user":{"id":7}}');
    if (method !== 'POST') return response.end('{"id":1}');
    if (url === '/api/notes')
      return response
        .writeHead(body.includes('"id"') ? 200 : 201)
        .end(body.includes('"id"') ? body : '{"data":{"id":5,"owner":{"id":9}}}');
    if (url === '/graphql') return response.end('{"data":{"createTag":{"id":"t1"}}}');
    response
      .writeHead(303, {
        location:
          {
            '/posts/new': '/posts/12',
            '/posts': '/posts/11',
            '/posts/11/save': '/posts/11',
            '/products/3/reviews': '/products/3',
          }[url] ?? '/',
      })
      .end();
  }

  test('only objects that the run created are changed or deleted', async () => {
    const { getDecision, resources } = await setUpGateway({}, handleAppRequest);
    expect(await getDecision('DELETE /api/notes/5')).toBe('guarded');
    expect(await getDecision('POST /api/notes', { text: 'x' })).toBe('sent');
    expect(await getDecision('POST /api/notes', { id: 2, text: 'x' })).toBe('write-policy');
    expect(await getDecision('POST /products/3/reviews', 'text=x')).toBe('write-policy');
    expect([...resources.values()].map(({ ids }) => ids)).toEqual([['5']]);

    for (const path of [
      '/api/notes/2',
      '/api/notes/9',
      '/api/users/5',
      '/api/notes',
      '/products/3',
      '/api/notes/5/../6',
      '/api/notes/5%2f..%2f6',
      '/api/notes/5%20OR%201=1',
      '/api/notes/5?id=6',
      '/api/notes/6?id=5',
    ]) {
      expect([path, await getDecision(`DELETE ${path}`), await getDecision(`PUT ${path}`)]).toEqual([
        path,
        'guarded',
        'write-policy',
      ]);
    }
    expect(await getDecision('PATCH /api/notes/5', { text: 'y' }, { role: 'bob' })).toBe('sent');
    expect(await getDecision('DELETE /api/notes/5', undefined, { role: 'bob' })).toBe('sent');
    expect(await getDecision('DELETE /api/notes/5')).toBe('guarded');
  });

  test('a record is owned once it is read back with its marker under a new id, also in a later sandbox', async () => {
    const [first, second, third] = ['assay1aaaaaa', 'assay2bbbbbb', 'assay3cccccc'];
    const pages = {
      '/posts': '<a href="/posts/11">Old</a>',
      '/posts/11': `<h1>${first}</h1>`,
      '/posts/12': `<h1>${second}</h1>`,
      '/posts/13': '<h1>Somebody else’s</h1>',
    };
    const earlier = await setUpGateway({}, ({ method, url }, response) => {
      if (url === '/graphql') return response.end(`{"data":{"createTag":{"id":"t1","name":"${third}"}}}`);
      response.writeHead(method === 'GET' ? 200 : 303, { 'content-type': 'text/html' }).end(pages[url]);
    });
    await earlier.send('GET /posts', undefined, { purpose: 'snapshot' });
    const readBack = async (marker, paths) => {
      const { resource } = await earlier.send('POST /posts/new', `title=${marker}`);
      for (const path of paths) await earlier.send(`GET ${path}`, undefined, { readsBack: resource.id });
    };
    await readBack(first, ['/posts/11']);
    await readBack(second, ['/posts/13', '/posts/12']);
    await earlier.send('POST /graphql', { query: `mutation { createTag(name: "${third}") { id name } }` });

    const { origin } = earlier.server;
    const { getDecision } = await setUpGateway({ origin, resources: [...earlier.resources.values()] });
    const deletePost = (id) => getDecision(`POST ${origin}/posts/${id}/delete`);
    const deleteTag = (id) =>
      getDecision(`POST ${origin}/graphql`, { query: 'mutation($x: ID) { deleteTag(id: $x) }', variables: { x: id } });
    expect([await deletePost(11), await deletePost(13), await deletePost(12)]).toEqual(['guarded', 'guarded', 'sent']);
    expect([await deleteTag('t2'), await deleteTag('t1')]).toEqual(['guarded', 'sent']);
  });

  test("a role's own profile is existing data", async () => {
    const { getDecision } = await setUpGateway({}, handleAppRequest);
    await getDecision('POST /login', login, signIn);
    for (const line of ['PATCH /users/7', 'PATCH /api/v1/me', 'POST /account/profile', 'POST /users/7/bio'])
      expect([line, await getDecision(line, { bio: 'x' })]).toEqual([line, 'write-policy']);
  });

  test("a disposable environment gets every write, but none that changes a role's account", async () => {
    const { getDecision } = await setUpGateway({ environment: 'disposable' }, handleAppRequest);
    for (const line of ['PATCH /me', 'PUT /api/notes/2', 'POST /parcels/9/release', 'DELETE /api/notes/2', 'POST /x'])
      expect([line, await getDecision(line, { bio: 'x' })]).toEqual([line, 'sent']);
    expect(await getDecision('PATCH /me', { email: 'other@shop.test' })).toBe('guarded');
    expect(await getDecision('PATCH /me', { password: 'x' })).toBe('guarded');
    for (const line of [
      'DELETE /me',
      'POST /admin/auth/user/1/delete/',
      'POST /plugin-editor.php',
      'PUT /users/7/roles',
    ])
      expect([line, await getDecision(line)]).toEqual([line, 'guarded']);
  });

  test('a signed-in role sends a password only for a new account, wherever the form is', async () => {
    const { getDecision } = await setUpGateway({ environment: 'disposable' });
    const generatedPassword = 'Aa1-00112233445566778899';
    expect(await getDecision('POST /konto', { geheim: generatedPassword })).toBe('guarded');
    expect(await getDecision('POST /konto', { user: bob.username, pw: 'x' })).toBe('guarded');
    expect(await getDecision('POST /users', { username: 'assay1', password: generatedPassword })).toBe('sent');
    expect(await getDecision('POST /users/register', { username: bob.username, password: generatedPassword })).toBe(
      'sent',
    );
    expect(await getDecision('POST /auth/konto', { geheim: generatedPassword })).toBe('guarded');
    expect(await getDecision('POST /konto', { boardingPass: 'x' })).toBe('sent');
  });

  test('an unsafe action is sent only when the app lists it', async () => {
    const { getDecision } = await setUpGateway({
      allowedActions: ['POST /orders/*/pay', 'get /logout.php', 'DELETE /drafts/*'],
    });
    for (const line of ['POST /orders/3/pay', 'GET /logout.php', 'DELETE /drafts/1', 'POST /drafts/1?_method=DELETE'])
      expect([line, await getDecision(line)]).toEqual([line, 'sent']);
    for (const line of ['POST /orders/3/refund', 'GET /x/../Log%4fut', 'DELETE /drafts/..%2fusers', 'POST /messages'])
      expect([line, await getDecision(line)]).toEqual([line, 'guarded']);
    expect(await getDecision('GET /bye', undefined, { label: 'Sign out' })).toBe('guarded');
  });
});
