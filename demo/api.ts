import type { DatabaseSync } from 'node:sqlite';
import { Router } from 'express';
import { requireUser } from './auth.ts';
import { canReadOrder, findOrder, listOrders, searchProducts } from './database.ts';
import { SERVICE_PATHS } from './services.ts';

const responses = { 200: { description: 'The result, as JSON' } };
const sessionSecurity = [{ session: [] }];
const buildIntegerParameter = (name: string, location: string, example: number) => ({
  name,
  in: location,
  required: true,
  schema: { type: 'integer' },
  example,
});

const OPENAPI = {
  openapi: '3.1.0',
  info: { title: 'Kettle & Crate API', version: '1.0.0' },
  servers: [{ url: '/api' }],
  components: { securitySchemes: { session: { type: 'apiKey', in: 'cookie', name: 'sid' } } },
  paths: {
    ...SERVICE_PATHS,
    '/products': { get: { summary: 'List the products', responses } },
    '/reviews': {
      get: {
        summary: "List a product's reviews",
        parameters: [buildIntegerParameter('product', 'query', 1)],
        responses,
      },
    },
    '/orders': { get: { summary: 'List your orders', security: sessionSecurity, responses } },
    '/orders/{id}': {
      get: {
        summary: 'Read an order',
        security: sessionSecurity,
        parameters: [buildIntegerParameter('id', 'path', 1041)],
        responses,
      },
    },
  },
};

/** The JSON routes that the vulnerable and the fixed variant share. */
export function createShopApiRouter(db: DatabaseSync): Router {
  const router = Router();

  router.get('/openapi.json', (_req, res) => {
    res.json(OPENAPI);
  });

  router.get('/api/products', (_req, res) => {
    res.json({ products: searchProducts(db, '') });
  });

  router.get('/api/orders', requireUser, (_req, res) => {
    res.json({ orders: listOrders(db, res.locals.user) });
  });

  router.get('/api/orders/:id', requireUser, (req, res) => {
    const order = findOrder(db, String(req.params.id));
    if (order && canReadOrder(res.locals.user, order)) res.json(order);
    else res.status(404).json({ error: 'No such order.' });
  });

  return router;
}
