import { DatabaseSync } from 'node:sqlite';
import { createTestApp, escapeHtml } from '../../support/checks.ts';

/** A site whose writes are all safe. Unless `safe`, other pages use the stored values unescaped. */
export function createStoredValuesApp(safe: boolean) {
  const state = {
    trips: new Map([[4, { title: 'Coast', comments: [] }]]),
    tags: new Map([[1, { label: 'tea', town: 'Leeds' }]]),
    alerts: new Map([[2, { label: 'rain', town: 'York' }]]),
    greetings: new Map([[3, { label: 'hello', town: 'Hull' }]]),
    notes: [],
  };
  let nextId = 20;
  const database = new DatabaseSync(':memory:');
  const renderText = safe ? escapeHtml : String;
  const countMatches = (text) =>
    database.prepare(`SELECT 1 WHERE 'Leeds' = ${safe ? '?' : `'${text}'`}`).all(...(safe ? [text] : [])).length;

  const app = createTestApp((app) => {
    const pages = ['trips', 'tags', 'alerts', 'greetings', 'notes', 'statistics', 'forecast', 'preview'];
    app.get('/', (_request, response) => response.send(pages.map((page) => `<a href="/${page}">${page}</a>`).join('')));

    for (const name of ['trips', 'tags', 'alerts', 'greetings']) {
      const fields = name === 'trips' ? '<input name=title>' : '<input name=label><input name=town>';
      app.get(`/${name}`, (_request, response) => {
        const links = [...state[name]].map(
          ([id, { title, label }]) => `<li><a href="/${name}/${id}">${escapeHtml(title ?? label)}</a></li>`,
        );
        response.send(`<ul>${links.join('')}</ul><form method=post>${fields}</form>`);
      });
      app.post(`/${name}`, ({ body }, response) => {
        state[name].set(nextId, { ...body, comments: [] });
        response.redirect(`/${name}/${nextId++}`);
      });
      app.use(`/${name}/:id`, (request, response, next) => {
        request.record = state[name].get(Number(request.params.id));
        return request.record ? next() : response.sendStatus(404);
      });
      app.get(`/${name}/:id`, ({ record, params: { id } }, response) => {
        const commentControls = `<a href="/trips/${id}/thread">Thread</a><form method=post action="/trips/${id}/comments"><textarea name=text></textarea></form>`;
        response.send(`<h1>${escapeHtml(record.title ?? `${record.label} ${record.town}`)}</h1>${name === 'trips' ? commentControls : ''}
          <form method=post action="/${name}/${id}/delete"><button>Delete</button></form>`);
      });
      app.post(`/${name}/:id/delete`, ({ params }, response) => {
        state[name].delete(Number(params.id));
        response.redirect(`/${name}`);
      });
    }

    // A child object, shown only on another page of its parent.
    app.post('/trips/:id/comments', ({ record, body, params }, response) => {
      record.comments.push(body.text);
      response.redirect(`/trips/${params.id}`);
    });
    app.get('/trips/:id/thread', ({ record }, response) =>
      response.send(`<h1>Thread</h1>${record.comments.map((text) => `<p>${renderText(text)}</p>`).join('')}`),
    );

    // Uses every tag, and shows the database's message.
    app.get('/statistics', (_request, response) => {
      try {
        response.send(`<p>${[...state.tags.values()].filter(({ town }) => countMatches(town)).length} local tags</p>`);
      } catch ({ message }) {
        response.status(500).send(escapeHtml(message));
      }
    });
    // Uses the newest alert, and fails without a message.
    app.get('/forecast', (_request, response) =>
      response.send(`<p>${countMatches([...state.alerts.values()].at(-1).town) ? 'Rain' : 'Dry'}</p>`),
    );
    app.get('/preview', (_request, response) => {
      const { town } = [...state.greetings.values()].at(-1);
      response.send(escapeHtml(safe ? town : town.replace(/\{\{(\d+)\*(\d+)\}\}/g, (_, a, b) => a * b)));
    });

    // Only the first entries are shown, and none can be removed.
    app.get('/notes', (_request, response) =>
      response.send(`${state.notes
        .slice(0, 25)
        .map(({ author, text }) => `${escapeHtml(author)}: ${renderText(text)}`)
        .join('<br>')}
        <form method=post><input name=author><textarea name=text></textarea></form>`),
    );
    app.post('/notes', ({ body }, response) => {
      state.notes.push(body);
      response.redirect('/notes');
    });
  });
  return { app, state };
}
