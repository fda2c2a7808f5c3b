// The routes of vulnerable-routes.ts, fixed.
import path from 'node:path/posix';
import type { DatabaseSync } from 'node:sqlite';
import { Router } from 'express';
import { escapeHtml } from '../lib/html.ts';
import { requireUser } from './auth.ts';
import { canReadOrder, findOrder, type Product, searchProducts } from './database.ts';
import { GUIDES, GUIDES_DIRECTORY, readVirtualFile } from './files.ts';
import { renderLayout, renderOrderDetails, renderProductGrid, sendErrorPage, sendPage } from './views.ts';

const ALLOWED_REDIRECTS = ['/', '/catalog', '/orders'];

export function createFixedRouter(db: DatabaseSync): Router {
  const router = Router();

  router.get('/search', (req, res) => {
    const query = String(req.query.q ?? '');
    const products = searchProducts(db, query);
    res.send(renderLayout(res, 'Search', `<h1>Results for ${escapeHtml(query)}</h1>${renderProductGrid(products)}`));
  });

  router.get('/catalog', (req, res) => {
    const category = String(req.query.category ?? 'coffee');
    const products = db.prepare('SELECT * FROM products WHERE category = ?').all(category) as Product[];
    sendPage(res, 'Catalog', `<h1>Catalog</h1>${renderProductGrid(products)}`);
  });

  router.get('/api/reviews', (req, res) => {
    const product = String(req.query.product ?? '');
    res.json({ reviews: db.prepare('SELECT stars, body FROM reviews WHERE product_id = ?').all(product) });
  });

  router.get('/guides', (req, res) => {
    const name = GUIDES.find((guide) => guide === req.query.file);
    if (!name) return sendErrorPage(res, 404);
    res.type('text').send(readVirtualFile(path.join(GUIDES_DIRECTORY, name)));
  });

  router.get('/go', (req, res) => {
    res.redirect(ALLOWED_REDIRECTS.find((destination) => destination === req.query.next) ?? '/');
  });

  router.get('/orders/:id', requireUser, (req, res) => {
    const order = findOrder(db, String(req.params.id));
    if (!order || !canReadOrder(res.locals.user, order)) return sendErrorPage(res, 404);
    sendPage(res, 'Your order', renderOrderDetails(order));
  });

  return router;
}
