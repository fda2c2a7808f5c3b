import type { Response } from 'express';
import { Html, html } from '../lib/html.ts';
import type { Order, Product, Review, ShopUser } from './database.ts';
import { GUIDES } from './files.ts';

const ERROR_MESSAGES = {
  400: 'We could not read that request',
  403: 'That is not allowed',
  404: 'We could not find that page',
  500: 'Something went wrong on our side',
};

const formatPrice = (cents: number) => `$${(cents / 100).toFixed(2)}`;
const renderCsrfField = (token: string) => html`<input type="hidden" name="csrf_token" value="${token}">`;

function renderAccountLinks(user: ShopUser | undefined, token: string): Html {
  if (!user) return html`<a href="/login">Sign in</a>`;
  return html`${user.admin === 1 && html`<a href="/admin">Sales</a>`} <a href="/orders">Orders</a>
    <form method="post" action="/logout">${renderCsrfField(token)}<button class="quiet">Sign out</button></form>`;
}

/** `content` is markup. */
export const renderLayout = (res: Response, title: string, content: string): string =>
  html`<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>${title} · Kettle &amp; Crate</title>
  <link rel="stylesheet" href="/style.css">
</head>
<body>
  <header>
    <a class="brand" href="/">Kettle &amp; Crate</a>
    <a href="/catalog?category=coffee">Coffee</a> <a href="/catalog?category=gear">Gear</a>
    <form action="/search" role="search"><input name="q" placeholder="Search the shop" aria-label="Search"></form>
    ${renderAccountLinks(res.locals.user, res.locals.csrfToken)}
  </header>
  <main>${new Html(content)}</main>
  <footer>
    ${GUIDES.map((file) => html`<a href="/guides?file=${file}">Guide: ${file.replace('.txt', '')}</a> `)}
    <a href="/openapi.json">API</a> <span>A sample shop. Nothing here is real.</span>
  </footer>
</body>
</html>`.text;

export function sendPage(res: Response, title: string, content: string): void {
  res.send(renderLayout(res, title, content));
}

export const sendErrorPage = (res: Response, status: keyof typeof ERROR_MESSAGES): void =>
  sendPage(res.status(status), 'Sorry', html`<h1>${ERROR_MESSAGES[status]}</h1>`.text);

const renderProductCard = (product: Product) => html`
  <a class="card" href="/products/${product.id}">
    <h2>${product.name}</h2><p>${product.description}</p><b>${formatPrice(product.price)}</b>
  </a>`;

export const renderProductGrid = (products: Product[]): string =>
  products.length > 0
    ? html`<div class="grid">${products.map(renderProductCard)}</div>`.text
    : '<p>No products match.</p>';

export const renderHomePage = (products: Product[]): string => `
  <section class="hero">
    <h1>Roasted on Monday, at your door by Wednesday</h1>
    <a class="button" href="/go?next=/catalog">See this season's coffee</a>
  </section>${renderProductGrid(products)}`;

export const renderProductDetails = (product: Product, reviews: Review[]): string =>
  html`<h1>${product.name}</h1><p>${product.description}</p><p><b>${formatPrice(product.price)}</b></p>
  ${reviews.map((review) => html`<blockquote class="card">${'★'.repeat(review.stars)} ${review.body}</blockquote>`)}`
    .text;

export const renderLoginForm = (token: string, errorMessage?: string): string =>
  html`<form class="card narrow" method="post" action="/login">
    <h1>Sign in</h1>${errorMessage && html`<p role="alert">${errorMessage}</p>`}${renderCsrfField(token)}
    <label>Username <input name="username" autocomplete="username" required></label>
    <label>Password <input name="password" type="password" autocomplete="current-password" required></label>
    <button>Sign in</button>
  </form>`.text;

const renderOrderRow = (order: Order) => html`
  <tr><td><a href="/orders/${order.id}">Order ${order.id}</a><td>${order.product}<td>${formatPrice(order.total)}</tr>`;

export const renderOrderTable = (orders: Order[]): string =>
  html`<h1>Your orders</h1>
  ${orders.length > 0 ? html`<table class="card">${orders.map(renderOrderRow)}</table>` : html`<p>No orders yet.</p>`}`
    .text;

export const renderOrderDetails = (order: Order): string =>
  html`<h1>Order ${order.id}</h1>
  <dl class="card">
    <dt>Items</dt><dd>${order.product}</dd>
    <dt>Total</dt><dd>${formatPrice(order.total)}</dd>
    <dt>Ships to</dt><dd>${order.name}, ${order.address}</dd>
  </dl>`.text;

export const renderSalesSummary = (orderCount: number, revenue: number): string =>
  html`<h1>Sales</h1><p class="card">${orderCount} orders this week, worth ${formatPrice(revenue)}.</p>`.text;
