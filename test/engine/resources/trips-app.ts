import { createTestApp, escapeHtml } from '../../support/checks.ts';

const SQL_ERROR = 'You have an error in your SQL syntax';
const hasOpenQuote = (text) => String(text ?? '').split("'").length % 2 === 0;

/** A site with forms and an API. Each `note` input is joined into SQL; `state` holds its data. */
export function createTripsApp() {
  const state = {
    trips: new Map([[4, { title: 'Coast', note: '' }]]),
    parcels: new Map([[9, { label: 'Books', isReleased: false }]]),
    branches: new Map([['main', { name: 'main' }]]),
    notes: new Map([[1, { id: 1, text: 'Milk' }]]),
    guestbook: [],
    motto: '',
  };
  let nextId = 20;
  const failOnQuote = (request, response, next) =>
    hasOpenQuote(request.body?.note ?? request.body?.variables?.note) ? response.status(500).send(SQL_ERROR) : next();
  const findIn = (name) => (request, response, next) => {
    request.record = state[name].get(Number(request.params.id) || request.params.id);
    return request.record ? next() : response.sendStatus(404);
  };
  const renderList = (name, getLabel) =>
    [...state[name]]
      .map(([id, record]) => `<li><a href="/${name}/${id}">${escapeHtml(getLabel(record))}</a></li>`)
      .join('');

  const app = createTestApp((app) => {
    app.get('/', (_request, response) =>
      response.send(
        ['trips', 'parcels', 'guestbook', 'haslo'].map((page) => `<a href="/${page}">${page}</a>`).join(''),
      ),
    );

    app.get('/trips', (_request, response) =>
      response.send(
        `<ul>${renderList('trips', ({ title }) => title)}</ul><form method=post><input name=title required></form>`,
      ),
    );
    app.post('/trips', ({ body }, response) => {
      state.trips.set(nextId++, { title: body.title, note: '' });
      // The number in the query is a flag, and no identifier.
      response.redirect('/trips?e=1');
    });
    app.get('/trips/:id', findIn('trips'), ({ record, params }, response) =>
      response.send(`<h1>${escapeHtml(record.title)}</h1>
        <form method=post action="/trips/${params.id}/edit">
          <input name=title value="${escapeHtml(record.title)}"><input name=note value="${escapeHtml(record.note)}"></form>
        <form method=post action="/trips/${params.id}/entfernen"><button>Entfernen</button></form>`),
    );
    app.post('/trips/:id/edit', findIn('trips'), failOnQuote, ({ record, body, params }, response) => {
      Object.assign(record, body);
      response.redirect(`/trips/${params.id}`);
    });
    app.post('/trips/:id/entfernen', findIn('trips'), ({ params }, response) => {
      state.trips.delete(Number(params.id));
      response.redirect('/trips');
    });

    app.get('/parcels', (_request, response) =>
      response.send(
        `<ul>${renderList('parcels', ({ label }) => label)}</ul><form method=post><input name=label></form>`,
      ),
    );
    app.post('/parcels', ({ body }, response) => {
      state.parcels.set(nextId, { label: body.label, isReleased: false });
      response.redirect(`/parcels/${nextId++}`);
    });
    app.get('/parcels/:id', findIn('parcels'), ({ record, params }, response) =>
      response.send(`<h1>${escapeHtml(record.label)}</h1><a href="/parcels/${params.id}" data-method=delete>Remove</a>
        <form method=post action="/parcels/${params.id}/release"><textarea name=note></textarea></form>`),
    );
    app.post('/parcels/:id/release', findIn('parcels'), failOnQuote, ({ record, params }, response) => {
      record.isReleased = true;
      response.redirect(`/parcels/${params.id}`);
    });
    app.delete('/parcels/:id', findIn('parcels'), ({ params }, response) => {
      state.parcels.delete(Number(params.id));
      response.sendStatus(204);
    });

    // Entries cannot be removed, and the message is shown unescaped.
    app.get('/guestbook', (_request, response) =>
      response.send(`${state.guestbook.map(({ author, message }) => `<p>${escapeHtml(author)}: ${message}</p>`).join('')}
        <form method=post><input name=author><input name=town><textarea name=message></textarea></form>`),
    );
    app.post('/guestbook', ({ body }, response) => {
      state.guestbook.push(body);
      response.redirect('/guestbook');
    });

    // A setting that is still empty looks like a blank form.
    app.get('/haslo', (_request, response) =>
      response.send(`<form method=post><input name=motto value="${escapeHtml(state.motto)}"></form>`),
    );
    app.post('/haslo', ({ body }, response) => {
      state.motto = body.motto;
      response.redirect('/haslo');
    });

    app.post('/branches', ({ body }, response) => {
      state.branches.set(body.name, { name: body.name });
      response.json({ ok: true });
    });
    app.get('/branches/:id', findIn('branches'), ({ record }, response) => response.json(record));
    app.patch('/branches/:id', findIn('branches'), failOnQuote, ({ record, body }, response) =>
      response.json(Object.assign(record, body)),
    );
    app.delete('/branches/:id', findIn('branches'), ({ params }, response) => {
      state.branches.delete(params.id);
      response.sendStatus(204);
    });

    app.post('/graphql', failOnQuote, ({ body: { query = '', variables = {} } }, response) => {
      const id = Number(variables.id);
      if (query.includes('createNote')) {
        state.notes.set(nextId, { id: nextId, text: variables.text });
        return response.json({ data: { createNote: state.notes.get(nextId++) } });
      }
      if (!state.notes.has(id)) return response.json({ errors: [{ message: 'Not found' }] });
      if (query.includes('deleteNote')) return response.json({ data: { deleteNote: state.notes.delete(id) } });
      response.json({ data: { editNote: Object.assign(state.notes.get(id), { text: variables.note }) } });
    });
  });
  return { app, state };
}
