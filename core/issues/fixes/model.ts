import type { FixView } from '../../../contracts/rest/fixes.ts';
import { TenantModel } from '../../platform/db/model.ts';

export class Fix extends TenantModel {
  static override tableName = 'fixes';

  declare issueId: string;
  declare repositoryId: string | null;
  declare commitSha: string | null;
  declare origin: FixView['origin'];
  /** Suitable as the title of a commit or a pull request. */
  declare title: string;
  declare filePath: string;
  declare diff: string;
  declare explanation: string;
  declare pullRequestUrl: string | null;
  declare pullRequestNumber: number | null;

  toView(): FixView {
    const {
      id,
      issueId,
      title,
      filePath,
      diff,
      explanation,
      origin,
      repositoryId,
      commitSha,
      pullRequestUrl,
      createdAt,
    } = this;
    return {
      id,
      issueId,
      title,
      filePath,
      diff,
      explanation,
      origin,
      repositoryId,
      commitSha,
      pullRequestUrl,
      createdAt,
    };
  }
}
