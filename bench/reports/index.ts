import type { RenderRequest, Report } from '../../contracts/report.ts';
import { renderReport } from '../../core/reports/index.ts';
import { compareVariants, printTableHeading } from '../table.ts';

// The tests' helpers have no types, so they are loaded by a computed path.
const SAMPLE_PATH = '../../test/core/reports/sample.ts';

const ITERATION_COUNT = 6;

/** Names, URLs and responses differ between findings, so that a cache of whole texts would not help. */
async function buildReport(findingCount: number): Promise<Report> {
  const { buildSampleIssue, buildSampleReport } = await import(SAMPLE_PATH);
  const issues = Array.from({ length: findingCount }, (_, index) => {
    const issueJson = JSON.stringify(buildSampleIssue({ id: crypto.randomUUID(), issueLabel: `VULN-${index + 1}` }));
    return JSON.parse(issueJson.replace(/product|reviews|token/g, `$&_${index.toString(36)}`));
  });
  return buildSampleReport({ issues });
}

async function measureCpuMs(request: RenderRequest): Promise<number> {
  const usageBefore = process.cpuUsage();
  await renderReport(request);
  const { user, system } = process.cpuUsage(usageBefore);
  return (user + system) / 1000;
}

/** Compares the CPU time of a PDF report with that of its HTML. The arguments are numbers of findings. */
export async function runBenchmark(args: string[]): Promise<void> {
  printTableHeading('Findings', 'PDF, ms of CPU', 'HTML, ms of CPU', 'Ratio');
  for (const findingCount of args.length > 0 ? args.map(Number) : [500]) {
    const report = await buildReport(findingCount);
    await compareVariants(String(findingCount), ['pdf', 'html'] as const, ITERATION_COUNT, (format) =>
      measureCpuMs({ report, format }),
    );
  }
  console.log('\nGoal: at 500 findings, a ratio of at most 10.');
}
