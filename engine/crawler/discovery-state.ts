import {
  type DiscoveryState,
  FrontierLink,
  MAX_FRONTIER_LINKS,
  MAX_STATE_DIGESTS,
} from '../../contracts/discovery-state.ts';
import { isSecretValue } from '../../policy/secret-names.ts';
import type { DiscoveryContext } from './context.ts';
import type { CrawlJob } from './frontier.ts';
import { isSessionTokenField } from './observed-request.ts';

/** Returns the state for the next discovery. `unfinishedJobs` is undefined if this one did not time out. */
export function buildNextState(
  { client, frontier }: DiscoveryContext,
  idleViews: DiscoveryState['idleViews'],
  unfinishedJobs: Pick<CrawlJob, 'id' | 'link'>[] | undefined,
): DiscoveryState {
  const isStorable = ({ url }: FrontierLink) => {
    const { pathname, hash, searchParams } = new URL(url);
    const values = [...pathname.split('/'), ...hash.split(/[/?&=]/), ...searchParams.values()];
    return (
      !values.some((value) => client.isSecret(value) || isSecretValue(value)) &&
      ![...searchParams].some(([name, value]) => isSessionTokenField({ name, value }))
    );
  };
  const links = (unfinishedJobs ?? [])
    .filter(({ id }) => !frontier.isPostponed(id))
    .flatMap(({ link }) => FrontierLink.safeParse(link).data ?? []);
  return {
    idleViews: idleViews.slice(-MAX_STATE_DIGESTS),
    frontier: links.filter(isStorable).slice(0, MAX_FRONTIER_LINKS),
    finishedJobs: unfinishedJobs ? frontier.listFinishedIds().slice(-MAX_STATE_DIGESTS) : [],
  };
}
