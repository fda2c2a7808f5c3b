import { formatOwaspCategory, OWASP_API_TOP_10, OWASP_TOP_10 } from '../../contracts/owasp.ts';
import type { ReportCheck } from '../../contracts/report.ts';
import { formatCount } from '../../lib/format-count.ts';
import { createParagraph, createSubsection, createTable, type Section } from './document.ts';

/** One row for each category, so that those that were not tested are visible too. */
const buildCategoryTable = (checks: ReportCheck[], categories: object, field: 'owaspTop10' | 'owaspApiTop10') =>
  createTable(
    { Category: null, 'Checks that ran': 90 },
    Object.keys(categories).map((id) => [
      formatOwaspCategory(id),
      String(checks.filter((check) => check[field] === id).length || 'None'),
    ]),
  );

const buildCheckTable = (checks: ReportCheck[]) =>
  createTable(
    { Check: null, CWE: 54, 'Top 10': 52, 'API Top 10': 56, 'Ran on': 72 },
    checks.map(({ title, cwe, owaspTop10, owaspApiTop10, endpointCount }) => [
      title,
      cwe,
      owaspTop10 ?? '–',
      owaspApiTop10 ?? '–',
      endpointCount === null ? 'The site' : formatCount(endpointCount, 'endpoint'),
    ]),
  );

export function buildChecksSection(checks: ReportCheck[] | null): Section {
  const heading = 'Checks';
  if (!checks) return { heading, blocks: [createParagraph('This run predates the recording of which checks ran.')] };
  if (checks.length === 0) return { heading, blocks: [createParagraph('No live check ran.')] };
  const blocks = [
    createParagraph(`${formatCount(checks.length, 'live check')} ran. Each tests only a part of its OWASP category.`),
    ...createSubsection('OWASP Top 10', buildCategoryTable(checks, OWASP_TOP_10, 'owaspTop10')),
    ...createSubsection('OWASP API Security Top 10', buildCategoryTable(checks, OWASP_API_TOP_10, 'owaspApiTop10')),
    ...createSubsection('Each check', buildCheckTable(checks)),
  ];
  return { heading, blocks };
}
