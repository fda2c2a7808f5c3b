import { startPageServer } from './recorder.ts';

const noteBody = {
  content: {
    'application/json': { schema: { type: 'object', required: ['title'], properties: { title: { type: 'string' } } } },
  },
};
const idParameter = { name: 'id', in: 'path', required: true, schema: { type: 'integer' }, example: 1 };
const SCHEMA = {
  openapi: '3.0.0',
  info: {},
  paths: {
    '/notes': { get: {}, post: { requestBody: noteBody } },
    '/notes/{id}': { parameters: [idParameter], get: {}, delete: {} },
  },
};

/**
 * Starts a JSON API with one existing note, which publishes its schema at `/openapi.json`. `api.beforeRequest` is
 * awaited before each request is processed, so that a test can stall the run.
 */
export async function startNotesApi() {
  const notes = new Map([[1, { id: 1, title: 'Existing note' }]]);
  let lastId = 1;
  const site = await startPageServer(async (request, response) => {
    await api.beforeRequest(request);
    // A request that the client abandoned during a stall has no effect.
    if (response.destroyed) return;
    const sendJson = (status, value?) =>
      void response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
    const { pathname } = new URL(request.url, 'http://site');
    if (pathname === '/') return '<a href="/openapi.json">API</a>';
    if (pathname === '/openapi.json') return sendJson(200, SCHEMA);
    if (pathname === '/notes' && request.method === 'GET') return sendJson(200, [...notes.values()]);
    if (pathname === '/notes' && request.method === 'POST') {
      const title = await Promise.try(() => JSON.parse(request.body).title).catch(() => undefined);
      if (typeof title !== 'string') return sendJson(400, { error: 'title must be a string' });
      if (api.isVulnerable && title.split("'").length % 2 === 0)
        return sendJson(500, { error: `SQLITE_ERROR: unrecognized token: "'"` });
      notes.set(++lastId, { id: lastId, title });
      return sendJson(201, notes.get(lastId));
    }
    const note = notes.get(Number(/^\/notes\/(?<id>\d+)$/.exec(pathname)?.groups.id));
    if (!note) return sendJson(404, { error: 'Not found' });
    if (request.method === 'GET') return sendJson(200, note);
    if (request.method !== 'DELETE') return sendJson(405, { error: 'Method not allowed' });
    notes.delete(note.id);
    return sendJson(204);
  });
  const api = {
    ...site,
    schema: SCHEMA,
    /** Whether an unbalanced quote in a title causes an SQL error. */
    isVulnerable: false,
    beforeRequest: (_request): unknown => undefined,
    listNoteIds: () => [...notes.keys()],
    getCreatedCount: () => lastId - 1,
    listWrites: () => site.lines().filter((line) => !/^(GET|HEAD|OPTIONS) /.test(line)),
    /** Stalls each request that arrives once a note has been created, until `release` is called. */
    stallAfterCreation() {
      const [stalled, released] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
      const initialLastId = lastId;
      api.beforeRequest = () => {
        if (lastId === initialLastId) return undefined;
        stalled.resolve();
        return released.promise;
      };
      return { stalled: stalled.promise, release: released.resolve };
    },
  };
  return api;
}
