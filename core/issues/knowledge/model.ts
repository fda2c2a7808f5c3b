import type {
  KnowledgeCategory,
  KnowledgeStatus,
  KnowledgeView,
  SuppressionMatcher,
} from '../../../contracts/rest/knowledge.ts';
import { TenantModel } from '../../platform/db/model.ts';
import { parseMatcher } from './matcher.ts';

export class Knowledge extends TenantModel {
  static override tableName = 'knowledge';
  static override jsonAttributes = ['matcher'];

  declare title: string;
  declare content: string;
  declare category: KnowledgeCategory;
  declare status: KnowledgeStatus;
  declare source: string;
  declare tags: string[];
  /** Set if the user gave structured fields instead of describing the pattern in `title` and `content`. */
  declare matcher: SuppressionMatcher | null;
  declare confidence: string | null;
  declare createdBy: string | null;
  /** What a learned entry or a config file's suppression is about. It goes stale when that is deleted. */
  declare applicationId: string | null;
  declare endpointId: string | null;
  declare expiresAt: string | null;
  declare updatedAt: string;

  getMatcher(): SuppressionMatcher {
    return this.matcher ?? parseMatcher(this);
  }

  toView(): KnowledgeView {
    const { id, title, content, category, status, source, tags, confidence, createdBy, createdAt, updatedAt } = this;
    const matcher = category === 'false_positive_pattern' ? this.getMatcher() : null;
    return {
      id,
      title,
      content,
      category,
      status,
      source,
      tags,
      confidence,
      matcher,
      expiresAt: this.expiresAt,
      createdBy,
      createdAt,
      updatedAt,
    };
  }
}
