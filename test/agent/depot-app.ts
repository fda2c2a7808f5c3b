import { randomUUID } from 'node:crypto';
import { DatabaseSync } from 'node:sqlite';
import { createTestApp, escapeHtml } from '../support/checks.ts';

/** Five flaws behind requests that no crawl can build. With `safe`, the same routes have none. */
export function createDepotApp(safe: boolean, boards = new Map<string, string[]>()) {
  const db = new DatabaseSync(':memory:');
  db.exec("create table parcels (lane text, weight int); insert into parcels values ('north', 3), ('south', 5)");
  let nextBoardId = 100;
  let savedLane = 'north';

  function sendParcels(response, lane) {
    try {
      response.json(
        safe
          ? db.prepare('select * from parcels where lane = ?').all(String(lane))
          : db.prepare(`select * from parcels where lane = '${lane}'`).all(),
      );
    } catch (error) {
      response.status(500).json({ error: `SQLITE_ERROR: ${error.message}` });
    }
  }

  return createTestApp((app) => {
    app.get('/', (_request, response) => response.send('<h1>Depot</h1><p>Parcels by lane</p>'));

    app.get('/console', (_request, response) =>
      response.send(`<script>fetch('/search?filter=none')</script><h1>Console</h1>`),
    );

    app.get('/search', ({ query }, response) => {
      try {
        sendParcels(response, JSON.parse(atob(query.filter)).lane ?? '');
      } catch {
        response.status(400).json({ error: 'filter must be base64 of {"lane": …}' });
      }
    });

    app.post('/watches', ({ body }, response) => {
      if (typeof body?.lane !== 'string') return response.status(422).json({ error: 'lane is required' });
      savedLane = body.lane;
      response.json({ saved: true });
    });
    app.get('/digest', (_request, response) => sendParcels(response, savedLane));

    app.get('/session', (_request, response) => response.cookie('depot_guard', randomUUID()).json({ ready: true }));
    app.post('/quotes', ({ headers, body }, response) => {
      const token = /depot_guard=([^;]+)/.exec(headers.cookie ?? '')?.[1];
      if (!token || headers['x-guard'] !== token) return response.status(403).json({ error: 'X-Guard mismatch' });
      sendParcels(response, body?.lane);
    });

    app.post('/boards', ({ body }, response) => {
      const id = String(nextBoardId++);
      boards.set(id, [escapeHtml(body?.title)]);
      response
        .status(201)
        .location(`/boards/${id}`)
        .send(`<a href="/boards/new">Another</a> <a href="/boards/${id}/edit">Edit</a>`);
    });
    app.post('/boards/:id/cards', ({ params, body }, response) => {
      boards.get(params.id)?.push(String(body?.text));
      response.status(boards.has(params.id) ? 200 : 404).json({ saved: boards.has(params.id) });
    });
    app.delete('/boards/:id', ({ params }, response) => response.sendStatus(boards.delete(params.id) ? 204 : 404));
    app.get('/boards/:id{/edit}', ({ params }, response) => {
      const cards = boards.get(params.id)?.map((text) => `<li>${safe ? escapeHtml(text) : text}</li>`);
      response.status(cards ? 200 : 404).send(`<h1>Board</h1><ul>${cards?.join('') ?? 'No such board'}</ul>`);
    });

    app.get('/lanes/:name', ({ params }, response) => sendParcels(response, params.name));
  });
}

export const createStep = (name, line, overrides = {}) => {
  const [method, url] = line.split(' ');
  return { name, method, url, ...overrides };
};

export const createSearchStep = (name, lane) =>
  createStep(name, 'GET /search?filter=__assay_filter__', {
    encodedValues: [{ name: 'filter', codec: 'base64', text: JSON.stringify({ lane }) }],
  });

export const boardStep = createStep('board', 'POST /boards', {
  body: 'title=__assay_marker__',
  captures: [{ name: 'board', from: 'link', key: '/boards/' }],
});

/** The inputs of the `register_request` calls that reach the five flaws. */
export const DEPOT_REQUESTS = [
  { steps: [createSearchStep('search', 'north')] },
  { steps: [createStep('digest', 'GET /digest')] },
  { steps: [createStep('watch', 'POST /watches', { body: '{"lane":"north"}' })] },
  {
    steps: [
      createStep('session', 'GET /session', { captures: [{ name: 'guard', from: 'cookie', key: 'depot_guard' }] }),
      createStep('quote', 'POST /quotes', {
        headers: [{ name: 'X-Guard', value: '__assay_guard__' }],
        body: '{"lane":"north"}',
      }),
    ],
  },
  { steps: [boardStep, createStep('page', 'GET /boards/__assay_board__/edit')] },
  { steps: [boardStep, createStep('card', 'POST /boards/__assay_board__/cards', { body: '{"text":"Fragile"}' })] },
  { steps: [createStep('lane', 'GET /lanes/north')], pathTemplate: '/lanes/{name}' },
].map((request) => ({ ...request, description: 'Part of the depot' }));

export const DEPOT_FLAWS = [
  'sql-injection GET /lanes/{name} name',
  'sql-injection GET /search filter.lane',
  'sql-injection POST /quotes lane',
  'sql-injection POST /watches lane',
  'stored-xss POST /boards/{id}/cards text',
];
