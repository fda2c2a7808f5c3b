import {
  BEARER_CREDENTIALS,
  createTestApp,
  escapeHtml,
  formatFindingLocation,
  getBearerUser,
  withTester,
} from '../../support/checks.ts';

function createMemosApp(isSafe) {
  const memos = new Map([[4, { title: 'Coast', owner: 'alice' }]]);
  let nextId = 20;
  const requireOwner = (request, response, next) =>
    memos.get(Number(request.params.id))?.owner === getBearerUser(request) ? next() : response.sendStatus(403);
  const app = createTestApp((app) => {
    app.use((request, response, next) => (getBearerUser(request) ? next() : response.sendStatus(401)));
    app.get('/', (request, response) => {
      const ownMemos = [...memos].filter(([, { owner }]) => owner === getBearerUser(request));
      const links = ownMemos.map(([id, { title }]) => `<a href="/memos/${id}">${escapeHtml(title)}</a>`);
      response.send(`${links.join('')}<form method=post action=/memos><input name=title></form>`);
    });
    app.post('/memos', (request, response) => {
      memos.set(nextId, { title: request.body.title, owner: getBearerUser(request) });
      response.redirect(`/memos/${nextId++}`);
    });
    app.get('/memos/:id', requireOwner, ({ params: { id } }, response) =>
      response.send(`<form method=post action="/memos/${id}/delete"><button>Delete</button></form>
        <form method=post action="/memos/${id}/edit"><input name=title value="${escapeHtml(memos.get(Number(id)).title)}"></form>`),
    );
    app.post('/memos/:id/edit', isSafe ? requireOwner : [], ({ params, body }, response) => {
      memos.get(Number(params.id)).title = body.title;
      response.redirect('/');
    });
    app.post('/memos/:id/delete', requireOwner, ({ params }, response) => {
      memos.delete(Number(params.id));
      response.redirect('/');
    });
  });
  return { app, memos };
}

test.each([
  [false, ['POST /memos/{id}/edit id']],
  [true, []],
])('another role submits the edit form of a record that the run created (safe: %s)', async (isSafe, expected) => {
  const { app, memos } = createMemosApp(isSafe);
  const setup = { environment: 'staging', credentials: BEARER_CREDENTIALS.slice(0, 2) };
  await withTester(app, setup, async ({ engine, endpoints, scan }) => {
    await engine.discover({ known: [], schemaUrls: [], budgetMs: 30_000 });
    const { findings } = await scan(endpoints, ['object-level-authorization']);
    expect(findings.map(formatFindingLocation)).toEqual(expected);
  });
  expect([...memos]).toEqual([[4, { title: 'Coast', owner: 'alice' }]]);
});
