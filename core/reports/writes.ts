import type { Report } from '../../contracts/report.ts';
import { listWriteDetails, summarizeWrites } from '../../policy/describe-writes.ts';

/** The report's section on what the run wrote to the application. */
export const buildWritesOutline = ({ pentest: { writes } }: Report) => ({
  heading: 'Writes',
  summary: summarizeWrites(writes),
  details: listWriteDetails(writes),
});
