import { formatLibrary } from '../../analysis/libraries.ts';
import { findLoadedLibraries } from '../../proof/assertions/library-version.ts';
import type { SiteCheck } from '../../scanner/check.ts';
import { buildNotFoundRequest } from '../../scanner/origin-context.ts';
import { fetchServedDocuments, SERVED_SCRIPTS_BUDGET, toVersionlessPath } from '../../scanner/served-scripts.ts';

const MAX_LIBRARIES = 100;
const MAX_LISTED_ADVISORIES = 10;

export const vulnerableLibraryCheck: SiteCheck = {
  id: 'vulnerable-library',
  title: 'Front-end library with known vulnerabilities',
  cwe: 'CWE-1395',
  cvss: { score: 4.7, vector: 'CVSS:3.1/AV:N/AC:H/PR:N/UI:R/S:C/C:L/I:L/A:N' },
  description: 'Browsers load a version of a library for which advisories have been published.',
  method:
    'A script’s licence comment or URL names a version that the OSV advisories list. The finding is `in-review`, because the vulnerable code may be unused.',
  remediation: 'Upgrade the library to a version that the advisories name as fixed, or remove it.',
  budget: SERVED_SCRIPTS_BUDGET,
  scope: 'site',

  async *run(originContext) {
    const { pages, scripts } = await fetchServedDocuments(originContext);
    const usages = [...scripts, ...pages].flatMap(({ step, response }) =>
      findLoadedLibraries(response).map((library) => ({ step, library })),
    );
    // Each version is reported once, where it is first loaded.
    const firstUsages = Map.groupBy(usages, ({ library }) => formatLibrary(library))
      .values()
      .flatMap((group) => group.slice(0, 1))
      .take(MAX_LIBRARIES)
      .toArray();
    if (firstUsages.length === 0) return;
    const { advisories, problem } = await originContext.findAdvisories(firstUsages.map(({ library }) => library));
    if (problem) originContext.recordGap('dependencies-not-checked', `Front-end libraries: ${problem}`);
    const vulnerableUsages = firstUsages
      .map((usage, index) => ({ ...usage, advisories: advisories[index]?.slice(0, MAX_LISTED_ADVISORIES) ?? [] }))
      .filter((usage) => usage.advisories.length > 0);
    for (const [step, stepUsages] of Map.groupBy(vulnerableUsages, (usage) => usage.step)) {
      const absent = buildNotFoundRequest('nonexistent URL', step.role, step.url);
      const libraries = stepUsages.map((usage) => ({ ...usage.library, advisories: usage.advisories }));
      yield {
        endpoint: { method: 'GET', path: toVersionlessPath(step.url) },
        proof: {
          steps: [step, absent],
          assertion: { kind: 'library-version', libraries, probe: step.name, absent: absent.name },
        },
      };
    }
  },
};
