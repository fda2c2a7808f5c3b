import { z } from 'zod';
import type { Severity } from '../../contracts/common.ts';
import { getSeverityForScore } from '../../contracts/severities.ts';
import type { SourceFinding } from '../../contracts/source.ts';
import { getLineNumber } from './program/program.ts';

const OsvAdvisory = z.object({
  id: z.string(),
  summary: z.string().optional(),
  database_specific: z.looseObject({ severity: z.string().optional() }).nullish().catch(null),
  affected: z.array(
    z.object({
      package: z.object({ name: z.string() }).optional(),
      ranges: z
        .array(z.object({ type: z.string(), events: z.array(z.object({ fixed: z.string().optional() })) }))
        .optional(),
    }),
  ),
});
const OsvPackage = z.object({
  package: z.object({ name: z.string(), version: z.string() }),
  vulnerabilities: z.array(OsvAdvisory).default([]),
  groups: z.array(z.object({ ids: z.array(z.string()), max_severity: z.string().default('') })).default([]),
});
const OsvReport = z.object({
  results: z.array(z.object({ source: z.object({ path: z.string() }), packages: z.array(OsvPackage) })),
});
type OsvPackage = z.infer<typeof OsvPackage>;

function getPackageSeverity({ groups, vulnerabilities }: OsvPackage): Severity {
  const scores = groups.map(({ max_severity }) => Number.parseFloat(max_severity)).filter(Number.isFinite);
  const severityLabels = vulnerabilities.map((advisory) => advisory.database_specific?.severity?.toLowerCase());
  if (vulnerabilities.some(({ id }) => id.startsWith('MAL-'))) return 'critical';
  if (scores.length === 0)
    return (
      (['critical', 'high'] as const).find((label) => severityLabels.includes(label)) ??
      (severityLabels.every((label) => label === 'low') ? 'low' : 'medium')
    );
  return getSeverityForScore(Math.max(...scores));
}

/** Creates one finding for a package of a lockfile, covering all its `versions` and advisories. */
function createDependencyFinding(path: string, text: string, versions: OsvPackage[]): SourceFinding {
  const [{ package: first }] = versions as [OsvPackage];
  const { name } = first;
  const combined = {
    package: first,
    groups: versions.flatMap(({ groups }) => groups),
    vulnerabilities: versions.flatMap((packageVersion) => packageVersion.vulnerabilities),
  };
  const evidenceLines = versions.flatMap((packageVersion) =>
    packageVersion.vulnerabilities
      .filter(({ id }) => packageVersion.groups.some(({ ids }) => ids[0] === id))
      .map(({ id, summary = '', affected }) => {
        const ranges = affected
          .filter((affectedPackage) => affectedPackage.package?.name.toLowerCase() === name.toLowerCase())
          .flatMap((affectedPackage) => affectedPackage.ranges ?? []);
        const fixedVersions = ranges.flatMap(({ type, events }) =>
          type === 'GIT' ? [] : events.flatMap((event) => event.fixed ?? []),
        );
        return `${name} ${packageVersion.package.version}: ${id} ${summary.slice(0, 200)} (${fixedVersions.length ? `fixed in ${fixedVersions.join(', ')}` : 'no fixed version'})`;
      }),
  );
  const shortName = name.split(':').at(-1) as string;
  const offset =
    [`node_modules/${name}"`, `"${name}"`, `\n${name}`, shortName]
      .map((needle) => text.indexOf(needle))
      .find((index) => index >= 0) ?? 0;
  const line = getLineNumber({ text }, offset + 1);
  return {
    ...{ kind: 'dependency', rule: 'vulnerable-dependency', cwe: 'CWE-1395', reaches: [], mitigated: false, fix: null },
    place: { file: path, startLine: line, endLine: line },
    symbol: name,
    name: `Vulnerable dependency ${name} in ${path}`,
    severity: getPackageSeverity(combined),
    description: `${path} pins ${name} to a version with published advisories. Whether the application uses the vulnerable code was not tested, so it needs manual review.`,
    remediation: `Upgrade ${name} to a version that the advisories name as fixed, or remove it.`,
    evidence: evidenceLines.slice(0, 50).join('\n'),
  };
}

/**
 * Returns the package names and the findings in osv-scanner's JSON `output`.
 * `getLockfile` maps a scanned path back to the repository's file.
 */
export function parseOsvReport(
  output: string,
  getLockfile: (path: string) => [path: string, text: string] | undefined,
) {
  const { results } = OsvReport.parse({ results: JSON.parse(output || '{}').results ?? [] });
  const findings = results.flatMap(({ source, packages }) => {
    const [path = '', text = ''] = getLockfile(source.path) ?? [];
    const vulnerablePackages = packages.filter(({ vulnerabilities }) => vulnerabilities.length);
    return [...Map.groupBy(vulnerablePackages, (packageVersion) => packageVersion.package.name).values()].map(
      (versions) => createDependencyFinding(path, text, versions),
    );
  });
  return { findings, packageNames: results.flatMap(({ packages }) => packages.map((item) => item.package.name)) };
}
