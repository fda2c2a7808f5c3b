// Analyses the sources of Django and WordPress as Debian's packages install them.
import { existsSync, globSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { SourceFinding } from '../../contracts/source.ts';
import { createSourceAnalyser } from '../../engine/source/index.ts';
import { getGrammar, isAnalyzableFile, isTestFile, SOURCE_LIMITS } from '../../policy/source-files.ts';

export const PACKAGES = {
  django: { debianName: 'python3-django', root: '/usr/lib/python3/dist-packages', pattern: 'django/**' },
  wordpress: { debianName: 'wordpress', root: '/usr/share/wordpress', pattern: '**' },
};

export async function analysePackage(name: keyof typeof PACKAGES) {
  const { debianName, root, pattern } = PACKAGES[name];
  if (!existsSync(join(root, pattern.replace('**', ''))))
    throw new Error(`The Debian package ${debianName} is not installed`);
  const files = globSync(pattern, { cwd: root, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(root, join(entry.parentPath, entry.name)))
    .filter((path) => isAnalyzableFile(path) && getGrammar(path) && !isTestFile(path))
    .sort()
    .map((path) => ({ path, text: readFileSync(join(root, path), 'utf8') }))
    .filter(({ text }) => text.length <= SOURCE_LIMITS.fileBytes);
  const initialCpuUsage = process.cpuUsage();
  const source = createSourceAnalyser();
  await source.addSource({ files });
  const { findings, routes, unfinished } = await source.analyseSource({ fixes: false });
  const { user, system } = process.cpuUsage(initialCpuUsage);
  // As in a run, the findings of one rule in one function are one issue.
  const unmitigated = findings.filter(({ mitigated }) => !mitigated);
  const issues = [...Map.groupBy(unmitigated, ({ rule, place, symbol }) => `${rule} ${place.file} ${symbol}`).values()];
  return {
    lineCount: files.reduce((sum, { text }) => sum + text.split('\n').length, 0),
    routeCount: routes.length,
    unfinished,
    cpuSeconds: (user + system) / 1e6,
    findings: issues.map(([first]) => first as SourceFinding),
  };
}
