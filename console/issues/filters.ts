import { z } from 'zod';
import { Severity, Uuid } from '../../contracts/common.ts';
import { ISSUE_LABEL_PATTERN, IssueFilter, IssueStatus } from '../../contracts/rest/issues.ts';
import { UNRESOLVED_STATUSES } from '../../policy/verdict.ts';

/** Parses a URL query parameter with `schema`; an invalid value becomes `undefined`. Lists are comma-separated. */
const ignoreInvalid = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const toLowerCaseString = (value: unknown) => String(value).toLowerCase();

const IssueListFilters = z.object({
  q: ignoreInvalid(z.string().max(500)),
  /** Defaults to `open` and `in-review`, unless `q` is a label. */
  status: ignoreInvalid(z.preprocess(toLowerCaseString, z.enum([...IssueStatus.options, 'all']))),
  severity: ignoreInvalid(z.preprocess((value) => toLowerCaseString(value).split(','), z.array(Severity))),
  applicationId: ignoreInvalid(Uuid),
  scanId: ignoreInvalid(Uuid),
  assigneeId: ignoreInvalid(IssueFilter.shape.assigneeId),
  overdue: ignoreInvalid(z.preprocess((value) => String(value) === 'true', z.literal(true))),
  sort: ignoreInvalid(z.enum(['severity', 'newest', 'due'])),
  offset: ignoreInvalid(z.coerce.number().int().min(1).max(999_999_999)),
});
export type IssueListFilters = z.output<typeof IssueListFilters>;

export const parseIssueFilters = (search: Record<string, unknown>): IssueListFilters => IssueListFilters.parse(search);

export function toIssueSearchQuery({ status, ...rest }: IssueListFilters) {
  const isAnyStatus = status ? status === 'all' : ISSUE_LABEL_PATTERN.test(rest.q?.trim() ?? '');
  return { ...rest, status: isAnyStatus ? undefined : status && status !== 'all' ? [status] : UNRESOLVED_STATUSES };
}
