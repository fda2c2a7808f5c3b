import { z } from 'zod';
import { type TrackerClient, TrackerFailure } from '../../contracts/trackers.ts';
import { createTrackerApiCaller, isDismissal, type TrackerAdapter, type TrackerConnection } from './api.ts';
import { assertTicketsAllowed, createIssueOperations, ISSUES_WEBHOOK, type IssuesDialect } from './github-protocol.ts';

const Repository = z.object({
  private: z.boolean(),
  /** True for a repository that is not private itself, but whose owner is. */
  internal: z.boolean(),
  has_issues: z.boolean(),
  external_tracker: z.unknown().optional(),
});

const DIALECT: IssuesDialect = {
  listQuery: 'type=issues&limit=100',
  // The server's MAX_RESPONSE_ITEMS caps `limit`, so only an empty page ends the list.
  minFullPageSize: 1,
  stateUpdates: { open: { state: 'open' }, fixed: { state: 'closed' }, dismissed: { state: 'closed' } },
  describeClosure({ labels }) {
    const dismissalLabel = labels.find(({ name }) => isDismissal(name));
    return dismissalLabel
      ? { outcome: 'dismissed', state: dismissalLabel.name }
      : { outcome: 'fixed', state: 'closed' };
  },
};

/** Gitea and Forgejo. */
function createGiteaTracker(serverConnection: TrackerConnection): TrackerClient {
  const { project, token, baseUrl } = serverConnection;
  const connection = { ...serverConnection, baseUrl: `${baseUrl}/api/v1` };
  const callApi = createTrackerApiCaller(connection, { authorization: `token ${token}` });
  const newestIssuePath = `/repos/${project}/issues?type=issues&limit=1`;

  /** Gitea can grant anonymous access to a private repository's issues, and its API does not report that setting. */
  async function areIssuesReadableAnonymously(): Promise<boolean> {
    try {
      await createTrackerApiCaller(connection, {})(z.array(z.unknown()), 'GET', newestIssuePath);
      return true;
    } catch (error) {
      if (error instanceof TrackerFailure && error.kind === 'refused') return false;
      throw error;
    }
  }

  return {
    ...createIssueOperations(callApi, project, DIALECT),
    async check() {
      const repository = await callApi(Repository, 'GET', `/repos/${project}`);
      assertTicketsAllowed(project, {
        isPublic: !(repository.private || repository.internal) || (await areIssuesReadableAnonymously()),
        hasIssues: repository.has_issues && !repository.external_tracker,
      });
      // Issues have a token scope of their own.
      await callApi(z.unknown(), 'GET', newestIssuePath);
    },
  };
}

export const giteaAdapter: TrackerAdapter = { createClient: createGiteaTracker, webhook: ISSUES_WEBHOOK };
