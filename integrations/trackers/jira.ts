import { z } from 'zod';
import {
  type RemoteTicket,
  type TicketBlock,
  type TicketOutcome,
  type TrackerClient,
  TrackerFailure,
} from '../../contracts/trackers.ts';
import {
  createTrackerApiCaller,
  isDismissal,
  MAX_PAGES,
  parseTicketKey,
  TicketId,
  type TrackerAdapter,
  type TrackerConnection,
  WebUrl,
} from './api.ts';

const NamedEntity = z.object({ id: z.string(), name: z.string() });
const Status = z.object({ name: z.string(), statusCategory: z.object({ key: z.string() }) });
const CreatedIssue = z.object({ id: z.string().regex(/^\d+$/), key: z.string() });
const JiraIssue = CreatedIssue.extend({ fields: z.object({ status: Status, resolution: NamedEntity.nullish() }) });
const SearchResult = z.object({
  issues: z.array(z.object({ id: CreatedIssue.shape.id })),
  nextPageToken: z.string().nullish(),
});

const Transition = z.object({
  id: z.string(),
  to: Status,
  fields: z.object({ resolution: z.object({ allowedValues: z.array(NamedEntity) }).optional() }).optional(),
});

/** Atlassian Document Format, in which text is never markup. */
function toDocument(blocks: TicketBlock[]) {
  const content = blocks.flatMap((block): object[] => {
    const createTextContent = (createTextContent: string) => [{ type: 'text', text: createTextContent }];
    if (block.kind === 'heading')
      return [{ type: 'heading', attrs: { level: 3 }, content: createTextContent(block.text) }];
    if (block.kind === 'code') return [{ type: 'codeBlock', content: createTextContent(block.text) }];
    const marks = block.kind === 'link' ? [{ type: 'link', attrs: { href: block.url } }] : undefined;
    return [{ type: 'paragraph', content: [{ type: 'text', text: block.text, marks }] }];
  });
  return { type: 'doc', version: 1, content };
}

/** Of the transitions that lead to `outcome`, returns the one whose target status matches it best. */
function chooseTransition(transitions: z.infer<typeof Transition>[], outcome: TicketOutcome) {
  const candidates = transitions.filter(({ to }) => (to.statusCategory.key === 'done') === (outcome !== 'open'));
  const isBest = ({ name, statusCategory }: z.infer<typeof Status>) =>
    outcome === 'open' ? statusCategory.key === 'new' : isDismissal(name) === (outcome === 'dismissed');
  return candidates.find(({ to }) => isBest(to)) ?? candidates[0];
}

const formatRefLabel = (ref: string) => `assay-${ref}`;

/** Jira Cloud, REST version 3. */
function createJiraTracker(connection: TrackerConnection): TrackerClient {
  const { baseUrl, project, email, token } = connection;
  const callRoot = createTrackerApiCaller(connection, {
    authorization: `Basic ${Buffer.from(`${email}:${token}`).toString('base64')}`,
  });
  const callApi: typeof callRoot = (schema, method, path, body) => callRoot(schema, method, `/rest/api/3${path}`, body);
  let projectInfo: Promise<{ siteUrl: string; issueTypeId: string }> | undefined;

  async function readProjectInfo() {
    // Other endpoints treat an invalid token as anonymous, and would report that the project does not exist.
    await callApi(z.object({ accountId: z.string() }), 'GET', '/myself');
    const { issueTypes } = await callApi(z.object({ issueTypes: z.array(NamedEntity) }), 'GET', `/project/${project}`);
    const type = issueTypes.find(({ name }) => name.toLowerCase() === connection.issueType?.toLowerCase());
    const names = issueTypes.map(({ name }) => name).join(', ');
    if (!type) throw new TrackerFailure('refused', `issueType: ${project} has ${names.slice(0, 300)}`);
    return { siteUrl: await getSiteUrl(), issueTypeId: type.id };
  }
  const getProjectInfo = () => (projectInfo ??= readProjectInfo());

  /** A scoped token is used through api.atlassian.com, which is not the URL at which users open tickets. */
  const getSiteUrl = async () =>
    baseUrl.includes('/ex/jira/')
      ? (await callApi(z.object({ baseUrl: WebUrl }), 'GET', '/serverInfo')).baseUrl
      : baseUrl;

  const getTicketLink = async ({ id, key }: z.infer<typeof CreatedIssue>) => ({
    id,
    key,
    url: `${(await getProjectInfo()).siteUrl}/browse/${encodeURIComponent(key)}`,
  });

  async function readTicket(id: string): Promise<RemoteTicket> {
    await getProjectInfo();
    const issue = await callApi(JiraIssue, 'GET', `/issue/${id}?fields=status,resolution`);
    const { status, resolution } = issue.fields;
    const state = [...new Set([status.name, resolution?.name ?? status.name])].join(', ');
    const outcome = status.statusCategory.key !== 'done' ? 'open' : isDismissal(state) ? 'dismissed' : 'fixed';
    return { ...(await getTicketLink(issue)), outcome, state };
  }

  const searchIssues = (jql: string, nextPageToken?: string) =>
    callApi(SearchResult, 'POST', '/search/jql', { jql, fields: ['id'], maxResults: 100, nextPageToken });

  return {
    // Its search index lags behind its writes.
    settleSeconds: 120,
    check: getProjectInfo,
    read: readTicket,
    lookUp: async (key) => readTicket(parseTicketKey(key, project)),
    async create({ ref, title, blocks }) {
      const fields = {
        project: { key: project },
        issuetype: { id: (await getProjectInfo()).issueTypeId },
        summary: title,
        description: toDocument(blocks),
        labels: [formatRefLabel(ref)],
      };
      return {
        ...(await getTicketLink(await callApi(CreatedIssue, 'POST', '/issue', { fields }))),
        outcome: 'open',
        state: 'new',
      };
    },
    async findCreated(ref) {
      const [issue] = (await searchIssues(`labels = "${formatRefLabel(ref)}"`)).issues;
      return issue && readTicket(issue.id);
    },
    async move(ticket, outcome) {
      // Few workflows lead from one closed status to another; the comment says what changed.
      if (ticket.outcome !== 'open' && outcome !== 'open') return;
      const path = `/issue/${ticket.id}/transitions`;
      const TransitionList = z.object({ transitions: z.array(Transition) });
      const transition = chooseTransition(
        (await callApi(TransitionList, 'GET', `${path}?expand=transitions.fields`)).transitions,
        outcome,
      );
      if (!transition) {
        const verb = outcome === 'open' ? 'reopens' : 'closes';
        throw new TrackerFailure(
          'refused',
          `Jira offers no transition that ${verb} ${ticket.key} from "${ticket.state}"`,
        );
      }
      const resolutions = outcome === 'open' ? [] : (transition.fields?.resolution?.allowedValues ?? []);
      const id = (resolutions.find(({ name }) => isDismissal(name) === (outcome === 'dismissed')) ?? resolutions[0])
        ?.id;
      await callApi(z.unknown(), 'POST', path, {
        transition: { id: transition.id },
        fields: id && { resolution: { id } },
      });
    },
    comment: async (id, blocks) =>
      void (await callApi(z.unknown(), 'POST', `/issue/${id}/comment`, { body: toDocument(blocks) })),
    async changedSince(since) {
      await getProjectInfo();
      // Relative, because Jira reads a date in the account's own time zone.
      const jql = `project = "${project}" AND updated >= -${Math.ceil((Date.now() - since.getTime()) / 60_000)}m`;
      const ids: string[] = [];
      for (let page = 0, pageToken: string | undefined; page < MAX_PAGES; page++) {
        const result = await searchIssues(jql, pageToken);
        ids.push(...result.issues.map(({ id }) => id));
        if (!result.nextPageToken) return ids;
        pageToken = result.nextPageToken;
      }
      return 'all';
    },
  };
}

export const jiraAdapter: TrackerAdapter = {
  createClient: createJiraTracker,
  webhook: {
    signatureHeader: 'x-hub-signature',
    signaturePrefix: 'sha256=',
    ticketId: z.object({ issue: z.object({ id: TicketId }) }).transform(({ issue }) => issue.id),
  },
};
