import type { CoverageGap } from '../../contracts/coverage.ts';
import type { Finding } from '../../contracts/finding.ts';
import type { Check } from './check.ts';
import { type CheckRunnerOptions, createCheckRunner } from './check-runner.ts';

/** Site checks run before the endpoints' tests. This repeats those that use data which the tests collect. */
export function createSiteCheckRepeater(checks: Check[]) {
  const provenCheckKeys = new Set<string>();
  const usedObservationKeys = new Set<string>();
  const markProven = ({ origin, checkId }: Finding) => void provenCheckKeys.add(`${origin} ${checkId}`);

  return {
    markProven,

    /** Returns the gaps that make coverage incomplete. The first run of the site checks has reported the others. */
    async repeatChecks(options: CheckRunnerOptions): Promise<CoverageGap[]> {
      const checkRunner = createCheckRunner({
        ...options,
        reportFinding(finding) {
          markProven(finding);
          return options.reportFinding(finding);
        },
      });
      for (const check of checks) {
        const checkKey = `${options.origin} ${check.id}`;
        if (check.scope !== 'site' || provenCheckKeys.has(checkKey)) continue;
        const observationKey = await check.getObservationKey?.(checkRunner.originContext);
        if (!observationKey || usedObservationKeys.has(`${checkKey} ${observationKey}`)) continue;
        usedObservationKeys.add(`${checkKey} ${observationKey}`);
        await checkRunner.runSiteCheck(check);
      }
      return checkRunner.listGaps().filter(({ incomplete }) => incomplete);
    },
  };
}
