import { buildEndpoint, describeCheck, escapeHtml } from '../../../support/checks.ts';

function addRoutes(app, safe) {
  const renderText = safe ? escapeHtml : String;
  const [entries, posts, tasks] = [[], [], []];

  app.post('/guestbook', ({ body }, response) => {
    entries.push(body);
    response.redirect('/guestbook');
  });
  app.get('/guestbook', (_request, response) =>
    response.send(entries.map(({ name, text }) => `<p>${escapeHtml(name)}: ${renderText(text)}</p>`).join('')),
  );

  app.post('/posts', ({ body }, response) => response.redirect(`/posts/${posts.push(body.title)}`));
  app.get('/posts/:id', ({ params }, response) => response.send(`<input value="${renderText(posts[params.id - 1])}">`));

  app.post('/api/tasks', ({ body }, response) => response.status(201).json({ count: tasks.push(body.title) }));
  app.get('/api/tasks', (_request, response) => response.json(tasks));
  app.get('/', (_request, response) =>
    response.send(`<p id="last"></p><script>fetch('/api/tasks').then((response) => response.json())
      .then((tasks) => { last.${safe ? 'textContent' : 'innerHTML'} = tasks.at(-1) })</script>`),
  );
}

describeCheck('stored-xss', {
  routes: addRoutes,
  endpoints: [
    buildEndpoint('POST /guestbook', { form: { name: 'Ann', text: 'Lovely tea' } }),
    buildEndpoint('POST /posts', { form: { title: 'Hello' } }),
    buildEndpoint('POST /api/tasks', { json: { title: 'Buy tea' } }),
    buildEndpoint('GET /api/tasks'),
  ],
  expectedFindings: ['POST /guestbook text', 'POST /posts title', 'POST /api/tasks title'],
});
