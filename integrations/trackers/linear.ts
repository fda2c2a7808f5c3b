import { z } from 'zod';
import { SEVERITIES } from '../../contracts/common.ts';
import { type RemoteTicket, type TicketOutcome, type TrackerClient, TrackerFailure } from '../../contracts/trackers.ts';
import {
  createTrackerApiCaller,
  MAX_PAGES,
  parseTicketKey,
  TicketId,
  type TrackerAdapter,
  type TrackerConnection,
  WebUrl,
} from './api.ts';
import { toMarkdown } from './markdown.ts';

const createConnectionSchema = <Node extends z.ZodType>(node: Node) => z.object({ nodes: z.array(node) });

const ISSUE_FIELDS = 'id identifier url state { name type }';
const LinearIssue = z.object({
  id: z.guid(),
  identifier: z.string(),
  url: WebUrl,
  state: z.object({ name: z.string(), type: z.string() }),
});

const States = createConnectionSchema(z.object({ id: z.string(), type: z.string(), position: z.number() }));
const Succeeded = z.object({ success: z.literal(true) });
const PageInfo = z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullish() });
const Errors = z.object({ errors: z.array(z.object({ extensions: z.looseObject({}).optional() })).min(1) });

/** The types of workflow state that mean each outcome, the best first. */
const STATE_TYPES: Record<TicketOutcome, string[]> = {
  open: ['unstarted', 'backlog', 'triage', 'started'],
  fixed: ['completed'],
  dismissed: ['canceled', 'duplicate'],
};

function toTicket({ id, identifier, url, state }: z.infer<typeof LinearIssue>): RemoteTicket {
  const closedAs = (['fixed', 'dismissed'] as const).find((outcome) => STATE_TYPES[outcome].includes(state.type));
  return { id, key: identifier, url, outcome: closedAs ?? 'open', state: state.name };
}

/** GraphQL reports failures in the body, whatever the status. */
function classifyGraphqlErrors(json: unknown): TrackerFailure['kind'] | undefined {
  const errors = Errors.safeParse(json).data?.errors;
  if (!errors) return undefined;
  const kinds = errors.map(({ extensions }) => `${extensions?.code} ${extensions?.type}`).join();
  return /ratelimited/i.test(kinds) ? 'busy' : /internal|lock timeout|network/i.test(kinds) ? 'unknown' : 'refused';
}

function createLinearTracker(connection: TrackerConnection): TrackerClient {
  const { project, token } = connection;
  const callApi = createTrackerApiCaller(connection, { authorization: token }, classifyGraphqlErrors);

  /** Every `query` must alias its single field as `result`. */
  const sendQuery = async <Result>(resultSchema: z.ZodType<Result>, query: string, variables: object) =>
    (await callApi(z.object({ data: z.object({ result: resultSchema }) }), 'POST', '/graphql', { query, variables }))
      .data.result;

  let teamId: Promise<string> | undefined;
  async function findTeam() {
    const query = 'query($key: String!) { result: teams(filter: { key: { eq: $key } }) { nodes { id } } }';
    const [team] = (await sendQuery(createConnectionSchema(z.object({ id: z.string() })), query, { key: project }))
      .nodes;
    if (!team) throw new TrackerFailure('refused', `Linear has no team ${project} that the key can see`);
    return team.id;
  }
  const getTeamId = () => (teamId ??= findTeam());

  const readTicket = async (id: string) =>
    toTicket(
      await sendQuery(LinearIssue, `query($id: String!) { result: issue(id: $id) { ${ISSUE_FIELDS} } }`, { id }),
    );

  return {
    // Assay supplies the ticket's id, so Linear itself rejects a duplicate.
    settleSeconds: 0,
    check: getTeamId,
    read: readTicket,
    lookUp: async (key) => readTicket(parseTicketKey(key, project)),
    async create({ ref, title, severity, blocks }) {
      const priority = SEVERITIES.indexOf(severity) + 1;
      const input = { id: ref, teamId: await getTeamId(), title, description: toMarkdown(blocks), priority };
      const query = `mutation($input: IssueCreateInput!) { result: issueCreate(input: $input) { issue { ${ISSUE_FIELDS} } } }`;
      return toTicket((await sendQuery(z.object({ issue: LinearIssue }), query, { input })).issue);
    },
    async findCreated(id) {
      const query = `query($id: ID!) {
        result: issues(filter: { id: { eq: $id } }, includeArchived: true) { nodes { ${ISSUE_FIELDS} } } }`;
      return (await sendQuery(createConnectionSchema(LinearIssue), query, { id })).nodes.map(toTicket)[0];
    },
    async move({ id, key }, outcome) {
      // The ticket's own team, since it may have been moved.
      const query = 'query($id: String!) { result: issue(id: $id) { team { states { nodes { id type position } } } } }';
      const { team } = await sendQuery(z.object({ team: z.object({ states: States }) }), query, { id });
      const states = team.states.nodes.toSorted((a, b) => a.position - b.position);
      const [state] = STATE_TYPES[outcome].flatMap((stateType) => states.filter(({ type }) => type === stateType));
      if (!state) throw new TrackerFailure('refused', `The team of ${key} has no ${STATE_TYPES[outcome][0]} state`);
      const update = `mutation($id: String!, $stateId: String!) {
        result: issueUpdate(id: $id, input: { stateId: $stateId }) { success } }`;
      await sendQuery(Succeeded, update, { id, stateId: state.id });
    },
    async comment(issueId, blocks) {
      const query = 'mutation($input: CommentCreateInput!) { result: commentCreate(input: $input) { success } }';
      await sendQuery(Succeeded, query, { input: { issueId, body: toMarkdown(blocks) } });
    },
    async changedSince(since) {
      const query = `query($filter: IssueFilter!, $after: String) {
        result: issues(filter: $filter, first: 100, after: $after, includeArchived: true) {
          nodes { id } pageInfo { hasNextPage endCursor } } }`;
      const filter = { team: { key: { eq: project } }, updatedAt: { gte: since.toISOString() } };
      const Page = createConnectionSchema(z.object({ id: z.guid() })).extend({ pageInfo: PageInfo });
      const ids: string[] = [];
      for (let page = 0, after: string | null | undefined; page < MAX_PAGES; page++) {
        const result = await sendQuery(Page, query, { filter, after });
        ids.push(...result.nodes.map(({ id }) => id));
        if (!result.pageInfo.hasNextPage) return ids;
        after = result.pageInfo.endCursor;
      }
      return 'all';
    },
  };
}

export const linearAdapter: TrackerAdapter = {
  createClient: createLinearTracker,
  webhook: {
    signatureHeader: 'linear-signature',
    signaturePrefix: '',
    ticketId: z.object({ type: z.literal('Issue'), data: z.object({ id: TicketId }) }).transform(({ data }) => data.id),
  },
};
