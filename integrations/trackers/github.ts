import { z } from 'zod';
import type { TrackerClient } from '../../contracts/trackers.ts';
import { createTrackerApiCaller, type TrackerAdapter, type TrackerConnection } from './api.ts';
import { assertTicketsAllowed, createIssueOperations, ISSUES_WEBHOOK, type IssuesDialect } from './github-protocol.ts';

const Repository = z.object({ private: z.boolean(), has_issues: z.boolean() });

const DIALECT: IssuesDialect = {
  listQuery: 'sort=created&direction=desc&per_page=100',
  minFullPageSize: 100,
  stateUpdates: {
    open: { state: 'open', state_reason: 'reopened' },
    fixed: { state: 'closed', state_reason: 'completed' },
    dismissed: { state: 'closed', state_reason: 'not_planned' },
  },
  describeClosure({ state_reason }) {
    const reason = state_reason ?? 'completed';
    return { outcome: reason === 'completed' ? 'fixed' : 'dismissed', state: reason.replace('_', ' ') };
  },
};

function createGitHubTracker(connection: TrackerConnection): TrackerClient {
  const { project, token } = connection;
  const callApi = createTrackerApiCaller(connection, {
    authorization: `Bearer ${token}`,
    accept: 'application/vnd.github+json',
    'x-github-api-version': '2022-11-28',
  });
  return {
    ...createIssueOperations(callApi, project, DIALECT),
    async check() {
      const repository = await callApi(Repository, 'GET', `/repos/${project}`);
      assertTicketsAllowed(project, { isPublic: !repository.private, hasIssues: repository.has_issues });
    },
  };
}

export const githubAdapter: TrackerAdapter = { createClient: createGitHubTracker, webhook: ISSUES_WEBHOOK };
