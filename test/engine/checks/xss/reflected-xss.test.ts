import { buildEndpoint, describeCheck, escapeHtml } from '../../../support/checks.ts';

const stripAngleBrackets = (text) => text.replace(/[<>]/g, '');
const PAGES = {
  text: (q) => `<p>${q}</p>`,
  textarea: (q) => `<textarea>${q}</textarea>`,
  comment: (q) => `<!-- ${q} -->`,
  attribute: (q) => `<input value="${stripAngleBrackets(q)}">`,
  unquoted: (q) => `<input value=${escapeHtml(q)}>`,
  hidden: (q) => `<input type="hidden" value='${stripAngleBrackets(q)}'>`,
  link: (q) => `<a href="${escapeHtml(q)}">back</a>`,
  handler: (q) => `<button onclick="String('${escapeHtml(q)}')">go</button>`,
  string: (q) => `<script>const q = '${stripAngleBrackets(q)}';</script>`,
  backslash: (q) => `<script>const q = "${stripAngleBrackets(q).replaceAll('"', '\\"')}";</script>`,
  evaluated: (q) => `<script>eval("${escapeHtml(q)}")</script>`,
  code: (q) => `<script>const page = ${escapeHtml(q)};</script>`,
};

function addRoutes(app, safe) {
  const sanitize = (q) => (safe ? q.replace(/\W/g, '') : q);
  for (const [name, renderPage] of Object.entries(PAGES)) {
    app.get(`/${name}`, ({ query }, response) => response.send(renderPage(sanitize(query.q))));
  }
  app.all('/either.php', ({ method, query }, response) =>
    response.send(method === 'GET' ? `<p>${sanitize(query.q ?? '')}</p>` : 'Thanks'),
  );
  let token = 'none';
  app.get('/form', (_request, response) => {
    token = `a+${Math.random()}/=`;
    response.send(`<form method="post"><input type="hidden" name="csrf" value="${token}"></form>`);
  });
  app.post('/form', ({ body }, response) => {
    response.status(body.csrf === token ? 200 : 403).send(body.csrf === token ? `<p>${sanitize(body.q)}</p>` : 'Stale');
    token = 'used';
  });

  app.get('/json', ({ query }, response) => response.json(query));
  app.get('/encoded', ({ query }, response) =>
    response.send(`<p title="${escapeHtml(query.q)}">${escapeHtml(query.q)}</p>`),
  );
  app.get('/policy', ({ query }, response) =>
    response.set('content-security-policy', "script-src 'none'").send(query.q),
  );
}

describeCheck('reflected-xss', {
  routes: addRoutes,
  endpoints: [
    ...[...Object.keys(PAGES), 'json', 'encoded', 'policy'].map((path) =>
      buildEndpoint(`GET /${path}`, { query: { q: 'tea' } }),
    ),
    buildEndpoint('POST /either.php', { form: { q: 'tea' } }),
    buildEndpoint(
      'POST /form',
      { form: { q: 'tea' } },
      { formPage: '/form', extraInputs: [{ position: 'form', name: 'csrf', value: '', kind: 'anti-forgery' }] },
    ),
  ],
  expectedFindings: [...Object.keys(PAGES).map((path) => `GET /${path} q`), 'POST /either.php q', 'POST /form q'],
});
