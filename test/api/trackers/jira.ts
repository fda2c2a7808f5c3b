import { Router } from 'express';

const EMAIL = 'bot@example.com';
const buildStatus = (name, key) => ({ name, statusCategory: { key } });
const [TO_DO, DOING, DONE] = [
  buildStatus('To Do', 'new'),
  buildStatus('In Progress', 'indeterminate'),
  buildStatus('Done', 'done'),
];
const RESOLUTIONS = { dismissed: { id: '2', name: "Won't Do" }, fixed: { id: '1', name: 'Done' } };

/** Returns the text and link URLs of an Atlassian Document Format node. Jira rejects an empty text node. */
function extractText(node) {
  if (node.type === 'text' && !node.text) throw Object.assign(new Error('INVALID_INPUT'), { status: 400 });
  return node.marks?.[0].attrs.href ?? node.text ?? node.content.map(extractText).join('\n');
}

/** A mock of Jira Cloud's REST API v3, with a workflow whose closing transition requires a resolution. */
export function createJiraMock(store, token) {
  const toJiraIssue = ({ number, outcome }) => ({
    id: String(10_000 + number),
    key: `SEC-${number}`,
    fields: { status: outcome === 'open' ? TO_DO : DONE, resolution: RESOLUTIONS[outcome] ?? null },
  });
  const sendError = (response, statusCode, message) =>
    response.status(statusCode).json({ errorMessages: [message], errors: {} });

  function getTransitions({ outcome, stuck }, expanded) {
    const resolution = { required: true, allowedValues: Object.values(RESOLUTIONS) };
    const closeTransition = { id: '31', to: DONE, fields: expanded ? { resolution } : undefined };
    return [
      { id: '21', to: DOING },
      ...(outcome !== 'open' ? [{ id: '11', to: TO_DO }] : stuck ? [] : [closeTransition]),
    ];
  }

  const api = Router()
    .param('id', (request, response, next, id) => {
      request.ticket = store.tickets.find((ticket) => [toJiraIssue(ticket).id, toJiraIssue(ticket).key].includes(id));
      return request.ticket ? next() : sendError(response, 404, 'Issue does not exist');
    })
    .get('/myself', (_request, response) => response.json({ accountId: '1' }))
    .get('/project/SEC', (_request, response) => response.json({ key: 'SEC', issueTypes: [{ id: '7', name: 'Task' }] }))
    .post('/issue', ({ body: { fields } }, response) => {
      const { project, issuetype, summary, description, labels } = fields;
      const isValid = project.key === 'SEC' && issuetype.id === '7' && /^.{1,255}$/.test(summary);
      if (!isValid || JSON.stringify(description).length > 32_767) return sendError(response, 400, 'INVALID_INPUT');
      const { id, key } = toJiraIssue(store.add({ title: summary, body: extractText(description), labels }));
      response.status(201).json({ id, key });
    })
    .get('/issue/:id', ({ ticket }, response) => response.json(toJiraIssue(ticket)))
    .get('/issue/:id/transitions', ({ ticket, query }, response) =>
      response.json({ transitions: getTransitions(ticket, query.expand === 'transitions.fields') }),
    )
    .post('/issue/:id/transitions', ({ ticket, body }, response) => {
      const targetStatus = getTransitions(ticket).find(({ id }) => id === body.transition.id)?.to;
      const closedAs = Object.keys(RESOLUTIONS).find((name) => RESOLUTIONS[name].id === body.fields?.resolution.id);
      if (!targetStatus || (targetStatus === DONE) !== Boolean(closedAs))
        return sendError(response, 400, 'Not a valid transition');
      store.change(ticket, { outcome: closedAs ?? 'open' });
      response.status(204).json();
    })
    .post('/issue/:id/comment', ({ ticket, body }, response) => {
      store.comment(ticket, extractText(body.body));
      response.status(201).json({ id: '1' });
    })
    .post('/search/jql', ({ body: { jql } }, response) => {
      const [, label, minutes] = /^(?:labels = "(.+)"|project = "SEC" AND updated >= -(\d+)m)$/.exec(jql);
      const matchesQuery = (ticket) =>
        label ? ticket.labels?.includes(label) : ticket.updated >= Date.now() - minutes * 60_000;
      const indexedTickets = store.indexLags ? [] : store.tickets;
      response.json({
        isLast: true,
        issues: indexedTickets.filter(matchesQuery).map((ticket) => ({ id: toJiraIssue(ticket).id })),
      });
    });

  return {
    settings: { project: 'sec', email: EMAIL },
    formatKey: ({ number }) => `SEC-${number}`,
    isWrite: ({ method, path }) => method !== 'GET' && !path.endsWith('/search/jql'),
    buildWebhookEvent: (ticket) => ({ webhookEvent: 'jira:issue_updated', issue: toJiraIssue(ticket) }),
    buildSignatureHeaders: (digest) => ({ 'x-hub-signature': `sha256=${digest}` }),
    router: Router()
      .use(({ headers }, response, next) =>
        headers.authorization === `Basic ${btoa(`${EMAIL}:${token}`)}` ? next() : response.sendStatus(401),
      )
      .use('/rest/api/3', api)
      .use((_request, response) => sendError(response, 404, 'No project could be found')),
  };
}
