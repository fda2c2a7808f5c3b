import { setUpGateway } from './harness.ts';

const PAGES = {
  '/trips/4/edit': '<form method=post action=/trips/4/edit><input name=title value="Coast"></form>',
  '/trips/new': '<form method=post action=/trips><input name=title><input name=days type=number value=3></form>',
  '/moje': '<form method=post><input name=imie value="Ala"><textarea name=opis></textarea></form>',
  '/zbiorcze': '<form method=post><select name=co><option>a</select><input type=checkbox name=w value=3></form>',
  '/paczka': '<form method=post><input type=hidden name=paczka value=9><textarea name=uwagi></textarea></form>',
  '/parcels/9': '<form method=post action=/parcels/9/release><textarea name=note></textarea></form>',
  '/hub': `<form method=post><input name=title></form>
    <form method=post><input type=hidden name=tab value=site><input name=site_name value=Shop></form>`,
};
const servePages = ({ url }, response) => response.setHeader('content-type', 'text/html').end(PAGES[url] ?? '');

test.each([
  ['/trips/4/edit', 'POST /trips/4/edit', 'title=x', 'write-policy'],
  ['/trips/new', 'POST /trips', 'title=x&days=3', 'sent'],
  ['/moje', 'POST /moje', 'imie=x&opis=y', 'write-policy'],
  ['/zbiorcze', 'POST /zbiorcze', 'co=a&w=3', 'write-policy'],
  ['/paczka', 'POST /paczka', 'paczka=9&uwagi=x', 'write-policy'],
  ['/parcels/9', 'POST /parcels/9/release', 'note=x', 'write-policy'],
  ['/hub', 'POST /hub', 'title=x', 'sent'],
  ['/hub', 'POST /hub', 'tab=site&site_name=x', 'write-policy'],
  ['/', 'POST /hub', 'title=x', 'write-policy'],
])('on staging, after GET %s, %s with %s is %s', async (page, line, body, expected) => {
  const { getDecision } = await setUpGateway({ environment: 'staging' }, servePages);
  await getDecision(`GET ${page}`);
  expect(await getDecision(line, body)).toBe(expected);
});

test('on staging, only a mutation that creates a resource is sent', async () => {
  const { getDecision } = await setUpGateway({ environment: 'staging' });
  const mutate = (field) => getDecision('POST /graphql', { query: `mutation { ${field} }` });
  expect(await mutate('createNote(text: "x")')).toBe('sent');
  for (const field of ['editNote(id: 1, text: "x")', 'shipOrder(orderId: 3)', 'notizSpeichern(text: "x")'])
    expect([field, await mutate(field)]).toEqual([field, 'write-policy']);
});

test.each(['production', 'staging'] as const)(
  'on %s, a GET or query that is a command is not sent',
  async (environment) => {
    const { getDecision, server } = await setUpGateway({ environment });
    const paths = [
      '/posts/5/approve',
      '/beitrag/5/entfernen',
      '/api/token',
      '/tokens/generate',
      '/index.php?action=close&id=3',
    ];
    for (const path of paths) await getDecision(`GET ${path}`);
    await getDecision('GET /r?rev=7', undefined, { label: 'Rollback' });
    await getDecision('GET /wpisy/5/x', undefined, { label: 'Confirm: Wycofaj' });
    await getDecision('POST /graphql', { query: 'query { deleteAllNotes }' });
    await getDecision('GET /graphql?query=%7BpublishPost(id:1)%7D');
    expect(server.received).toEqual([]);
    for (const path of [
      '/posts/5/comments',
      '/posts/5/edit',
      '/posts/new?tag=3',
      '/archive/2024',
      '/csrf-token',
      '/release-notes',
    ])
      expect([path, await getDecision(`GET ${path}`)]).toEqual([path, 'sent']);
    expect(await getDecision('POST /graphql', { query: '{ deletedNotes { id } post(id: 1) { id } }' })).toBe('sent');
  },
);

test('an exclusion holds for an endpoint that shares its path with others', async () => {
  const { getDecision, scope, server } = await setUpGateway({ environment: 'disposable' });
  const exclude = (method, path) => scope.excluded.push({ origin: server.origin, method, path });
  exclude('GET', '/index.php#page=stats');
  exclude('POST', '/index.php#action=note,text');
  exclude('POST', '/hub#a,b,c,0f3a9c');
  expect(await getDecision('GET /index.php?x=1&page=stats')).toBe('disallowed');
  expect(await getDecision('GET /index.php?page=home')).toBe('sent');
  expect(await getDecision('POST /index.php', 'action=note&text=x')).toBe('disallowed');
  expect(await getDecision('POST /index.php', 'action=tag&text=x')).toBe('sent');
  expect(await getDecision('POST /hub', 'a=1&b=1&c=1&d=1&e=1')).toBe('disallowed');
  expect(await getDecision('POST /hub', 'a=1')).toBe('sent');
});
