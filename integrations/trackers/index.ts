import type { TrackerAccess, TrackerClient } from '../../contracts/trackers.ts';
import { createHttpClient } from '../../net/client.ts';
import type { AddressGuardOptions } from '../../net/guard.ts';
import { giteaAdapter } from './gitea.ts';
import { githubAdapter } from './github.ts';
import { jiraAdapter } from './jira.ts';
import { linearAdapter } from './linear.ts';

export const TRACKER_ADAPTERS = {
  gitea: giteaAdapter,
  github: githubAdapter,
  jira: jiraAdapter,
  linear: linearAdapter,
};

/**
 * Returns a function that runs `callback` with a tracker client. Its connections go through the address guard, and are
 * closed afterwards.
 */
export const createTrackerOpener =
  (guard: AddressGuardOptions, signal?: AbortSignal) =>
  async <Result>(access: TrackerAccess, callback: (client: TrackerClient) => Promise<Result>): Promise<Result> => {
    const http = createHttpClient({ ...guard, caCertificate: access.caCertificate });
    try {
      return await callback(TRACKER_ADAPTERS[access.provider].createClient({ ...access, http, signal }));
    } finally {
      await http.close();
    }
  };
