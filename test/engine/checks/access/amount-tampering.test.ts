import { BEARER_CREDENTIALS, buildEndpoint, describeCheck } from '../../../support/checks.ts';

function addRoutes(app, safe) {
  app.post('/cart', ({ body: { quantity, price } }, response) =>
    safe && quantity < 1 ? response.sendStatus(400) : response.json({ total: quantity * (safe ? 30 : price) }),
  );
  app.post('/basket', ({ body }, response) =>
    response.send(`<b>Total:</b> €${(safe ? Math.abs(body.qty) : body.qty) * 30}.00`),
  );
  let balance = 100;
  app.post('/transfer', ({ body: { amount } }, response) => {
    if (safe && amount <= 0) return response.json({ error: 'Must be positive' });
    balance -= amount;
    response.json({ balance });
  });
  app.post('/expenses', ({ body }, response) => response.json({ total: body.amount }));
}

describeCheck('amount-tampering', {
  routes: addRoutes,
  setup: { credentials: BEARER_CREDENTIALS, allowedActions: ['POST /transfer'] },
  endpoints: [
    buildEndpoint('POST /cart', { json: { quantity: 2, price: 30 } }),
    buildEndpoint('POST /basket', { form: { qty: '1' } }),
    buildEndpoint('POST /transfer', { json: { amount: 5 } }),
    buildEndpoint('POST /expenses', { json: { amount: 5 } }),
  ],
  expectedFindings: ['POST /cart quantity', 'POST /cart price', 'POST /basket qty', 'POST /transfer amount'],
});
