// Three multi-step flows. Their vulnerabilities are reachable only by following a flow, which the built-in checks do
// not do.
import type { DatabaseSync } from 'node:sqlite';
import express, { type Response, Router } from 'express';
import { requireUser } from './auth.ts';
import { findOrder, listOrders, type ShopUser } from './database.ts';

const responses = { 200: { description: 'The result, as JSON' } };
const buildOperation = (summary: string, ...parameters: object[]) => ({
  summary,
  security: [{ session: [] }],
  parameters,
  responses,
});
const buildPathParameter = (name: string) => ({ name, in: 'path', required: true, schema: { type: 'integer' } });
const buildJsonRequestBody = (properties: object) => ({
  requestBody: { content: { 'application/json': { schema: { type: 'object', properties } } } },
});
const buildStringSchema = (example: string) => ({ type: 'string', example });

export const SERVICE_PATHS = {
  '/gift-boxes': {
    post: { ...buildOperation('Start a gift box'), ...buildJsonRequestBody({ note: buildStringSchema('For you') }) },
  },
  '/gift-boxes/{id}/opening': {
    post: { ...buildOperation('Open a gift box for filling', buildPathParameter('id')), ...buildJsonRequestBody({}) },
  },
  '/shelves/{shelf}': {
    get: buildOperation("List what fits an opened box's shelf", buildPathParameter('shelf'), {
      name: 'category',
      in: 'query',
      schema: buildStringSchema('gear'),
    }),
  },
  '/exports': {
    post: { ...buildOperation('Export your data'), ...buildJsonRequestBody({ format: buildStringSchema('json') }) },
  },
  '/exports/{id}': { get: buildOperation("Get an export's download", buildPathParameter('id')) },
  '/downloads/{file}': { get: buildOperation('Download an export', buildPathParameter('file')) },
  '/returns': {
    post: {
      ...buildOperation('Ask to return an order; staff approve it'),
      ...buildJsonRequestBody({ order: { type: 'integer' } }),
    },
  },
  '/returns/{id}': { get: buildOperation('Read a return', buildPathParameter('id')) },
  '/returns/{id}/completion': {
    post: { ...buildOperation('Complete an approved return', buildPathParameter('id')), ...buildJsonRequestBody({}) },
  },
};

/** Numbered records, each with its owner. */
function createRecordStore<Fields extends object>(firstId: number) {
  const records: (Fields & { id: number; userId: number })[] = [];
  const findById = (id: unknown) => records[Number(id) - firstId];
  return {
    findById,
    findOwned: (id: unknown, user: ShopUser) => (findById(id)?.userId === user.id ? findById(id) : undefined),
    add(user: ShopUser, fields: Fields) {
      const record = { ...fields, id: firstId + records.length, userId: user.id };
      records.push(record);
      return record;
    },
  };
}

const sendNotFound = (res: Response) => void res.status(404).json({ error: 'Not found.' });

export function createShopServiceRouter(db: DatabaseSync, safe: boolean): Router {
  const router = Router();
  const boxes = createRecordStore(3100);
  const shelves = createRecordStore(52_000);
  const exports = createRecordStore<{ file: number }>(8800);
  const downloads = createRecordStore<{ data: object }>(640_000);
  const returns = createRecordStore<{ order: number; state: string }>(9100);
  router.use(/^\/api\/(gift-boxes|shelves|exports|downloads|returns)/, express.json({ limit: '10kb' }));

  router.post('/api/gift-boxes', requireUser, (_req, res) => {
    res.status(201).json({ id: boxes.add(res.locals.user, {}).id });
  });

  router.post('/api/gift-boxes/:id/opening', requireUser, (req, res) => {
    if (!boxes.findOwned(req.params.id, res.locals.user)) return sendNotFound(res);
    res.json({ fillFrom: shelves.add(res.locals.user, {}).id });
  });

  router.get('/api/shelves/:shelf', requireUser, (req, res) => {
    if (!shelves.findOwned(req.params.shelf, res.locals.user)) return sendNotFound(res);
    const category = String(req.query.category ?? 'gear');
    if (safe)
      return void res.json({ products: db.prepare('SELECT name FROM products WHERE category = ?').all(category) });
    try {
      res.json({ products: db.prepare(`SELECT name FROM products WHERE category = '${category}'`).all() });
    } catch (error) {
      res.status(500).json({ error: `SQLITE_ERROR: ${(error as Error).message}` });
    }
  });

  router.post('/api/exports', requireUser, (_req, res) => {
    const { user } = res.locals;
    const orders = listOrders(db, user);
    const download = downloads.add(user, { data: { username: user.username, address: orders[0]?.address, orders } });
    res.status(201).json({ id: exports.add(user, { file: download.id }).id });
  });

  router.get('/api/exports/:id', requireUser, (req, res) => {
    const job = exports.findOwned(req.params.id, res.locals.user);
    if (!job) return sendNotFound(res);
    res.json({ state: 'ready', savedAs: job.file });
  });

  router.get('/api/downloads/:file', requireUser, (req, res) => {
    const download = safe ? downloads.findOwned(req.params.file, res.locals.user) : downloads.findById(req.params.file);
    if (!download) return sendNotFound(res);
    res.json(download.data);
  });

  router.post('/api/returns', requireUser, (req, res) => {
    const order = findOrder(db, String(req.body?.order));
    if (!order || order.userId !== res.locals.user.id) return sendNotFound(res);
    res.status(201).json({ id: returns.add(res.locals.user, { order: order.id, state: 'awaiting approval' }).id });
  });

  router.get('/api/returns/:id', requireUser, (req, res) => {
    const request = returns.findOwned(req.params.id, res.locals.user);
    if (!request) return sendNotFound(res);
    res.json({ order: request.order, state: request.state });
  });

  router.post('/api/returns/:id/completion', requireUser, (req, res) => {
    const request = returns.findOwned(req.params.id, res.locals.user);
    if (!request) return sendNotFound(res);
    const canComplete = safe ? request.state === 'approved' : request.state !== 'store credit given';
    if (!canComplete) return void res.status(409).json({ error: 'This return cannot be completed now.' });
    request.state = 'store credit given';
    res.json({ done: true });
  });

  return router;
}
