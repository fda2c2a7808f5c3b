// The part of GitHub's issues API and webhooks that Gitea and Forgejo implement too.
import { z } from 'zod';
import { type RemoteTicket, type TicketOutcome, type TrackerClient, TrackerFailure } from '../../contracts/trackers.ts';
import { MAX_PAGES, TicketId, type TrackerAdapter, type TrackerApiCaller, WebUrl } from './api.ts';
import { escapeMentions, toMarkdown } from './markdown.ts';

const RepositoryIssue = z.object({
  number: z.int(),
  html_url: WebUrl,
  state: z.enum(['open', 'closed']),
  state_reason: z.string().nullish(),
  labels: z.array(z.object({ name: z.string() })).catch([]),
  body: z.string().nullish(),
  created_at: z.coerce.date(),
  pull_request: z.unknown().optional(),
});
type RepositoryIssue = z.infer<typeof RepositoryIssue>;

/** What differs between the implementations. */
export interface IssuesDialect {
  /** The query parameters that list issues newest first, in pages of the maximum size. */
  listQuery: string;
  /** A shorter page is the last one. */
  minFullPageSize: number;
  stateUpdates: Record<TicketOutcome, object>;
  describeClosure(issue: RepositoryIssue): Pick<RemoteTicket, 'outcome' | 'state'>;
}

export function assertTicketsAllowed(
  project: string,
  { isPublic, hasIssues }: { isPublic: boolean; hasIssues: boolean },
) {
  if (isPublic)
    throw new TrackerFailure(
      'refused',
      `${project} is public, so its tickets would show your vulnerabilities to everyone`,
    );
  if (!hasIssues) throw new TrackerFailure('refused', `${project} has its issues turned off`);
}

const formatRefMarker = (ref: string) => `<!-- assay:${ref} -->`;

export function createIssueOperations(
  callApi: TrackerApiCaller,
  project: string,
  { listQuery, minFullPageSize, stateUpdates, describeClosure }: IssuesDialect,
): Omit<TrackerClient, 'check'> {
  const issuesPath = `/repos/${project}/issues`;

  function toTicket(issue: RepositoryIssue): RemoteTicket {
    const status = issue.state === 'open' ? ({ outcome: 'open', state: 'open' } as const) : describeClosure(issue);
    return { id: String(issue.number), key: `#${issue.number}`, url: issue.html_url, ...status };
  }

  /**
   * Lists the issues changed after `since`, newest first, or returns undefined past `MAX_PAGES`. Unlike search, this
   * endpoint has no indexing delay.
   */
  async function listChangedIssues(since: Date, shouldStop = (_: RepositoryIssue) => false) {
    const changedIssues: RepositoryIssue[] = [];
    const query = `state=all&${listQuery}&since=${since.toISOString().slice(0, 19)}Z`;
    for (let page = 1; page <= MAX_PAGES; page++) {
      const pageIssues = await callApi(z.array(RepositoryIssue), 'GET', `${issuesPath}?${query}&page=${page}`);
      changedIssues.push(...pageIssues);
      if (pageIssues.length < minFullPageSize || pageIssues.some(shouldStop)) return changedIssues;
    }
    return undefined;
  }

  async function readTicket(number: string) {
    const issue = await callApi(RepositoryIssue, 'GET', `${issuesPath}/${number}`);
    if (issue.pull_request) throw new TrackerFailure('refused', `#${number} is a pull request, and not an issue`);
    return toTicket(issue);
  }

  return {
    settleSeconds: 30,
    read: readTicket,
    async create({ ref, title, blocks }) {
      const issue = {
        title: escapeMentions(title).slice(0, 250),
        body: `${toMarkdown(blocks)}\n\n${formatRefMarker(ref)}`,
      };
      return toTicket(await callApi(RepositoryIssue, 'POST', issuesPath, issue));
    },
    async findCreated(ref, since) {
      const hasRefMarker = ({ body }: RepositoryIssue) => Boolean(body?.includes(formatRefMarker(ref)));
      const candidates = await listChangedIssues(since, (issue) => hasRefMarker(issue) || issue.created_at < since);
      if (!candidates)
        throw new TrackerFailure('refused', `${project} has too many new issues to tell if this one was created`);
      return candidates.filter(hasRefMarker).map(toTicket)[0];
    },
    async lookUp(key) {
      const [, repository = project, number] =
        /^(?:#?|https:.*\/([^/]+\/[^/]+)\/issues\/)(\d{1,9})(?:[/?#].*)?$/.exec(key) ?? [];
      if (number && repository.toLowerCase() === project.toLowerCase()) return readTicket(number);
      throw new TrackerFailure('refused', `key: must be an issue of ${project}, such as #12`);
    },
    move: async ({ id }, outcome) =>
      void (await callApi(RepositoryIssue, 'PATCH', `${issuesPath}/${id}`, stateUpdates[outcome])),
    async comment(id, blocks) {
      await callApi(z.unknown(), 'POST', `${issuesPath}/${id}/comments`, { body: toMarkdown(blocks) });
    },
    changedSince: async (since) => (await listChangedIssues(since))?.map(({ number }) => String(number)) ?? 'all',
  };
}

export const ISSUES_WEBHOOK: TrackerAdapter['webhook'] = {
  signatureHeader: 'x-hub-signature-256',
  signaturePrefix: 'sha256=',
  ticketId: z.object({ issue: z.object({ number: TicketId }) }).transform(({ issue }) => issue.number),
};
