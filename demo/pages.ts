import type { DatabaseSync } from 'node:sqlite';
import { Router } from 'express';
import { requireUser } from './auth.ts';
import { listOrders, type Product, type Review, searchProducts } from './database.ts';
import { STYLE } from './style.ts';
import {
  renderHomePage,
  renderOrderTable,
  renderProductDetails,
  renderSalesSummary,
  sendErrorPage,
  sendPage,
} from './views.ts';

/** The pages that the vulnerable and the fixed variant share. */
export function createShopPageRouter(db: DatabaseSync): Router {
  const router = Router();

  router.get('/style.css', (_req, res) => {
    res.type('css').send(STYLE);
  });

  router.get('/', (_req, res) => sendPage(res, 'Fresh coffee', renderHomePage(searchProducts(db, ''))));

  router.get('/products/:id', (req, res) => {
    const product = db.prepare('SELECT * FROM products WHERE id = ?').get(req.params.id) as Product | undefined;
    if (!product) return sendErrorPage(res, 404);
    const reviews = db.prepare('SELECT stars, body FROM reviews WHERE product_id = ?').all(product.id) as Review[];
    sendPage(res, product.name, renderProductDetails(product, reviews));
  });

  router.get('/orders', requireUser, (_req, res) => {
    sendPage(res, 'Your orders', renderOrderTable(listOrders(db, res.locals.user)));
  });

  router.get('/admin', requireUser, (_req, res) => {
    if (!res.locals.user.admin) return sendErrorPage(res, 403);
    const sales = db.prepare('SELECT count(*) AS count, sum(total) AS revenue FROM orders').get();
    sendPage(res, 'Sales', renderSalesSummary(Number(sales?.count), Number(sales?.revenue)));
  });

  return router;
}
