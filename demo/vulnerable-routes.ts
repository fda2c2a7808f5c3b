// The routes that contain the shop's vulnerabilities. fixed-routes.ts has the same routes, fixed.
import path from 'node:path/posix';
import type { DatabaseSync } from 'node:sqlite';
import { Router } from 'express';
import { requireUser } from './auth.ts';
import { findOrder, type Product, searchProducts } from './database.ts';
import { GUIDES_DIRECTORY, readVirtualFile } from './files.ts';
import { renderLayout, renderOrderDetails, renderProductGrid, sendErrorPage, sendPage } from './views.ts';

export function createVulnerableRouter(db: DatabaseSync): Router {
  const router = Router();

  router.get('/search', (req, res) => {
    const query = String(req.query.q ?? '');
    const products = searchProducts(db, query);
    res.send(renderLayout(res, 'Search', `<h1>Results for ${query}</h1>${renderProductGrid(products)}`));
  });

  router.get('/catalog', (req, res) => {
    const category = String(req.query.category ?? 'coffee');
    let products: Product[];
    try {
      products = db.prepare(`SELECT * FROM products WHERE category = '${category}'`).all() as Product[];
    } catch {
      products = [];
    }
    sendPage(res, 'Catalog', `<h1>Catalog</h1>${renderProductGrid(products)}`);
  });

  router.get('/api/reviews', (req, res) => {
    const product = String(req.query.product ?? '');
    try {
      res.json({ reviews: db.prepare(`SELECT stars, body FROM reviews WHERE product_id = '${product}'`).all() });
    } catch (error) {
      res.status(500).json({ error: `SQLITE_ERROR: ${(error as Error).message}` });
    }
  });

  router.get('/guides', (req, res) => {
    const guide = readVirtualFile(path.join(GUIDES_DIRECTORY, String(req.query.file)));
    if (!guide) return sendErrorPage(res, 404);
    res.type('text').send(guide);
  });

  router.get('/go', (req, res) => {
    res.redirect(String(req.query.next ?? '/'));
  });

  router.get('/orders/:id', requireUser, (req, res) => {
    const order = findOrder(db, String(req.params.id));
    if (!order) return sendErrorPage(res, 404);
    sendPage(res, 'Your order', renderOrderDetails(order));
  });

  return router;
}
