import type { PullRequestRef } from '../../../contracts/repository.ts';
import type { TestType } from '../../../contracts/rest/ci.ts';
import type { PentestRef } from '../../../contracts/workflows.ts';
import type { Db } from '../../platform/db/connect.ts';
import { TenantModel } from '../../platform/db/model.ts';

/** The CI-specific columns of a pentest. Its `id` is the pentest's id. */
export class CiRun extends TenantModel {
  static override tableName = 'ciRuns';
  static override jsonAttributes = ['pullRequest', 'changedFiles'];

  declare testType: TestType;
  /** The base commit given in the dispatch request. */
  declare baseSha: string | null;
  declare pullRequest: PullRequestRef | null;
  /** The commits that the run covers; more than one if the commit buffer merged dispatches. */
  declare commits: string[];
  /** Equal for dispatches that differ in their commit at most. */
  declare dispatchKey: string;
  /** True while later commits may still join. */
  declare buffering: boolean;
  declare launchAt: string;
  /** The keys of the webhook events that triggered it. If there are any, the result is posted to the source host. */
  declare hookKeys: string[];
  /** The default baseline, where it was used. */
  declare baselineId: string | null;
  declare comparedSha: string | null;
  /** Null when the run is not narrowed. */
  declare changedFiles: string[] | null;
  /** Encrypted, because a diff can contain a committed secret. */
  declare sealedDiff: string | null;
  declare scope: string | null;
}

export const findCiRun = (db: Db, { workspaceId, pentestId }: PentestRef) =>
  CiRun.forWorkspace(db, workspaceId).findById(pentestId);
