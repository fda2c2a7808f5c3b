import type { CoverageGap } from '../../contracts/coverage.ts';
import { createGap } from '../../contracts/gap-codes.ts';
import type { SourceFinding } from '../../contracts/source.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { ECOSYSTEMS, getLockfileEcosystem, isTestFile } from '../../policy/source-files.ts';
import { createArchive, filterAdvisories } from './advisory-archive.ts';
import { findOsvScanner, type Lockfile, runOsvScanner } from './osv-scanner.ts';
import { getBaseName, getDirectoryName, listAncestorDirectories } from './program/program.ts';

/**
 * Manifests that pin no versions, each with the ecosystem of its lockfile and a pattern that detects declared
 * dependencies.
 */
const MANIFESTS: Record<string, [ecosystem: string, declares: RegExp]> = {
  'package.json': ['npm', /"dependencies"\s*:\s*\{\s*"/],
  'composer.json': ['Packagist', /"require"/],
  'pyproject.toml': ['PyPI', /dependencies/],
  'build.gradle': ['Maven', /dependencies/],
  Gemfile: ['RubyGems', /gem /],
};

type SkipFile = (path: string, reason: string) => void;

/** Lists the packages of `lockfiles` with an empty archive, then checks them against their own advisories. */
async function checkEcosystem(
  scannerPath: string,
  ecosystem: string,
  archive: Buffer,
  lockfiles: Lockfile[],
  skipFile: SkipFile,
): Promise<SourceFinding[]> {
  const emptyArchive = await createArchive([]);
  const listPackages = async (selected: Lockfile[]) =>
    (await runOsvScanner(scannerPath, ecosystem, emptyArchive, selected))?.packageNames;
  let packageNames = await listPackages(lockfiles);
  const readable = packageNames ? lockfiles : [];
  // One lockfile that it cannot read fails the whole run.
  for (const lockfile of packageNames ? [] : lockfiles) {
    const names = await listPackages([lockfile]);
    if (names) readable.push(lockfile);
    else skipFile(lockfile[0], 'osv-scanner could not read it');
    packageNames = [...(packageNames ?? []), ...(names ?? [])];
  }
  if (!packageNames?.length) return [];
  const skipAll = (reason: string) => {
    for (const [path] of readable) skipFile(path, reason);
    return [];
  };
  let advisories: Buffer;
  try {
    advisories = await filterAdvisories(archive, packageNames);
  } catch (error) {
    return skipAll(`the ${ecosystem} advisories cannot be read: ${getErrorMessage(error)}`);
  }
  const report = await runOsvScanner(scannerPath, ecosystem, advisories, readable);
  return report?.findings ?? skipAll(`osv-scanner could not read the ${ecosystem} advisories`);
}

/** Checks lockfiles against the advisory archives that the worker uploads. osv-scanner runs offline. */
export function createDependencyCheck() {
  const archiveChunks = new Map<string, Buffer[]>();

  return {
    async addAdvisories(ecosystem: string, chunk: string) {
      if (!ECOSYSTEMS.includes(ecosystem)) throw new Error(`${ecosystem} is not a known ecosystem`);
      archiveChunks.getOrInsertComputed(ecosystem, () => []).push(Buffer.from(chunk, 'base64'));
    },

    /** Uses up the archives, so that their memory is free for the analysis of the code. */
    async checkDependencies(files: ReadonlyMap<string, string>) {
      const scannerPath = findOsvScanner();
      const lockfiles = [...files].filter(([path]) => getLockfileEcosystem(path) && !isTestFile(path));
      const findings: SourceFinding[] = [];
      const gaps: CoverageGap[] = [];
      const unchecked: string[] = [];
      const skipFile = (path: string, reason: string) => {
        gaps.push(createGap(path, 'dependencies-not-checked', `Dependencies not checked: ${reason}`));
        unchecked.push(path);
      };

      for (const [ecosystem = '', ecosystemLockfiles] of Map.groupBy(lockfiles, ([path]) =>
        getLockfileEcosystem(path),
      )) {
        const chunks = archiveChunks.get(ecosystem);
        archiveChunks.delete(ecosystem);
        if (chunks && scannerPath) {
          findings.push(
            ...(await checkEcosystem(
              scannerPath,
              ecosystem,
              Buffer.concat(chunks.splice(0)),
              ecosystemLockfiles,
              skipFile,
            )),
          );
          continue;
        }
        const reason = chunks ? 'osv-scanner is not installed' : `there is no copy of the ${ecosystem} advisories`;
        for (const [path] of ecosystemLockfiles) skipFile(path, reason);
      }
      const lockedDirectories = new Set(
        lockfiles.map(([path]) => `${getLockfileEcosystem(path)} ${getDirectoryName(path)}`),
      );
      for (const [path, text] of files) {
        const [ecosystem, dependencyPattern] =
          (Object.hasOwn(MANIFESTS, getBaseName(path)) && MANIFESTS[getBaseName(path)]) || [];
        if (
          dependencyPattern?.test(text) &&
          !isTestFile(path) &&
          !listAncestorDirectories(path).some((ancestor) => lockedDirectories.has(`${ecosystem} ${ancestor}`))
        )
          skipFile(path, 'it has no lockfile');
      }
      return { findings, gaps, unchecked };
    },
  };
}
