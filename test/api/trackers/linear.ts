import { Router } from 'express';
import { buildSchema, graphql } from 'graphql';

/** The part of Linear's schema that Assay uses. */
const schema = buildSchema(`
  type WorkflowState { id: ID!, name: String!, type: String!, position: Float! }
  type States { nodes: [WorkflowState!]! }
  type Team { id: ID!, states: States! }
  type Teams { nodes: [Team!]! }
  type Issue { id: ID!, identifier: String!, url: String!, state: WorkflowState!, team: Team! }
  type PageInfo { hasNextPage: Boolean!, endCursor: String }
  type Issues { nodes: [Issue!]!, pageInfo: PageInfo! }
  type Payload { success: Boolean!, issue: Issue }
  input IDComparator { eq: ID }
  input StringComparator { eq: String }
  input DateComparator { gte: String }
  input TeamFilter { key: StringComparator }
  input IssueFilter { id: IDComparator, team: TeamFilter, updatedAt: DateComparator }
  input IssueCreateInput { id: String, teamId: String!, title: String, description: String, priority: Int }
  input IssueUpdateInput { stateId: String }
  input CommentCreateInput { issueId: String, body: String }
  type Query {
    teams(filter: TeamFilter): Teams!
    issue(id: String!): Issue!
    issues(filter: IssueFilter, first: Int, after: String, includeArchived: Boolean): Issues!
  }
  type Mutation {
    issueCreate(input: IssueCreateInput!): Payload!
    issueUpdate(id: String!, input: IssueUpdateInput!): Payload!
    commentCreate(input: CommentCreateInput!): Payload!
  }
`);

const STATES = [
  { id: 'dismissed', name: 'Canceled', type: 'canceled', position: 3 },
  { id: 'fixed', name: 'Done', type: 'completed', position: 2 },
  { id: 'open', name: 'Todo', type: 'unstarted', position: 1 },
];
const TEAM = { id: 'team', states: { nodes: STATES } };

export function createLinearMock(store, token) {
  const toLinearIssue = (ticket) => ({
    id: ticket.id,
    identifier: `SEC-${ticket.number}`,
    url: `https://linear.app/acme/issue/SEC-${ticket.number}/title`,
    state: STATES.find(({ id }) => id === ticket.outcome),
    team: TEAM,
  });
  function findTicket(id) {
    const ticket = store.tickets.find((candidate) =>
      [toLinearIssue(candidate).id, toLinearIssue(candidate).identifier].includes(id),
    );
    if (!ticket) throw new Error('Entity not found');
    return ticket;
  }

  const rootValue = {
    teams: ({ filter }) => ({ nodes: filter.key.eq === 'SEC' ? [TEAM] : [] }),
    issue: ({ id }) => toLinearIssue(findTicket(id)),
    issues({ filter: { id, updatedAt } }) {
      const matching = store.tickets.filter((candidate) =>
        id ? candidate.id === id.eq : candidate.updated >= new Date(updatedAt.gte),
      );
      return { nodes: matching.map(toLinearIssue), pageInfo: { hasNextPage: false } };
    },
    issueCreate({ input: { id, title, description: body } }) {
      if (store.tickets.some((candidate) => candidate.id === id)) throw new Error('Entity already exists');
      return { success: true, issue: toLinearIssue(store.add({ id, title, body })) };
    },
    issueUpdate({ id, input }) {
      store.change(findTicket(id), { outcome: input.stateId });
      return { success: true };
    },
    commentCreate({ input }) {
      store.comment(findTicket(input.issueId), input.body);
      return { success: true };
    },
  };

  return {
    settings: { project: 'SEC' },
    formatKey: ({ number }) => `SEC-${number}`,
    isWrite: ({ body }) => body.query.startsWith('mutation'),
    buildWebhookEvent: (ticket) => ({
      type: 'Issue',
      action: 'update',
      data: toLinearIssue(ticket),
      webhookTimestamp: Date.now(),
    }),
    buildSignatureHeaders: (digest) => ({ 'linear-signature': digest }),
    router: Router().post('/graphql', async ({ headers, body }, response) => {
      if (headers.authorization !== token)
        return response.status(401).json({ errors: [{ message: 'Not authenticated' }] });
      response.json(await graphql({ schema, rootValue, source: body.query, variableValues: body.variables }));
    }),
  };
}
