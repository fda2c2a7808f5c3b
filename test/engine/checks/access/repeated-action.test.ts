import { BEARER_CREDENTIALS, buildEndpoint, describeCheck } from '../../../support/checks.ts';

function addRoutes(app, safe) {
  let balance = 0;
  app.post('/redeem', ({ body }, response) => {
    if (body.code !== 'WELCOME') return response.sendStatus(404);
    if (safe && balance > 0) return response.sendStatus(409);
    balance += 10;
    response.json({ balance });
  });
  app.post('/cart/coupon', ({ body }, response) => response.json({ total: body.code === 'WELCOME' ? 27 : 30 }));
  let points = 0;
  app.post('/promo', (_request, response) => response.json({ points: ++points }));
}

describeCheck('repeated-action', {
  routes: addRoutes,
  setup: { credentials: BEARER_CREDENTIALS },
  endpoints: ['/redeem', '/cart/coupon', '/promo'].map((path) =>
    buildEndpoint(`POST ${path}`, { json: { code: 'WELCOME' } }),
  ),
  expectedFindings: ['POST /redeem'],
});
