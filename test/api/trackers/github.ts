import { Router } from 'express';

const STATE_REASONS = { open: null, fixed: 'completed', dismissed: 'not_planned' };

/** A mock of the issue routes of GitHub's REST API. */
export function createGitHubMock(store, token) {
  const toGitHubIssue = ({ number, title, body, outcome, created }) => ({
    id: 9000 + number,
    number,
    title,
    body,
    html_url: `https://github.com/acme/shop/issues/${number}`,
    state: outcome === 'open' ? 'open' : 'closed',
    state_reason: STATE_REASONS[outcome],
    created_at: created.toISOString(),
  });

  const repositoryRouter = Router()
    .param('number', (request, response, next, number) => {
      request.ticket = store.tickets[number - 1];
      return request.ticket ? next() : response.status(404).json({ message: 'Not Found' });
    })
    .get('/', (_request, response) => response.json({ private: store.isPrivate, has_issues: true }))
    .get('/issues', ({ query: { since, state, page, per_page } }, response) => {
      const matchingTickets = store.tickets.filter(
        (ticket) => ticket.updated >= new Date(since) && (state === 'all' || ticket.outcome === 'open'),
      );
      response.json(
        matchingTickets
          .toReversed()
          .slice((page - 1) * per_page, page * per_page)
          .map(toGitHubIssue),
      );
    })
    .post('/issues', ({ body: { title, body } }, response) => {
      if (title.length > 256 || body.length > 65_536)
        return response.status(422).json({ message: 'Validation Failed' });
      response.status(201).json(toGitHubIssue(store.add({ title, body })));
    })
    .get('/issues/:number', ({ ticket }, response) => response.json(toGitHubIssue(ticket)))
    .patch('/issues/:number', ({ ticket, body: { state, state_reason } }, response) => {
      store.change(ticket, {
        outcome: state === 'open' ? 'open' : state_reason === 'not_planned' ? 'dismissed' : 'fixed',
      });
      response.json(toGitHubIssue(ticket));
    })
    .post('/issues/:number/comments', ({ ticket, body }, response) => {
      store.comment(ticket, body.body);
      response.status(201).json({ id: 1 });
    });

  return {
    settings: { project: 'acme/shop' },
    formatKey: ({ number }) => `#${number}`,
    isWrite: ({ method }) => method !== 'GET',
    buildWebhookEvent: (ticket) => ({
      action: ticket.outcome === 'open' ? 'reopened' : 'closed',
      issue: toGitHubIssue(ticket),
    }),
    buildSignatureHeaders: (digest) => ({ 'x-github-event': 'issues', 'x-hub-signature-256': `sha256=${digest}` }),
    router: Router()
      .use(({ headers }, response, next) => {
        if (!headers['user-agent']) return response.sendStatus(403);
        return headers.authorization === `Bearer ${token}`
          ? next()
          : response.status(401).json({ message: 'Bad credentials' });
      })
      .use('/repos/acme/shop', repositoryRouter)
      .use((_request, response) => response.status(404).json({ message: 'Not Found' })),
  };
}
