import { createReadStream } from 'node:fs';
import type { CoverageGap } from '../contracts/coverage.ts';
import type { HostApi } from '../contracts/engine.ts';
import { createGap } from '../contracts/gap-codes.ts';
import type { FileTree } from '../contracts/repository.ts';
import type { SourceAnalysis, SourceApi } from '../contracts/source.ts';
import { SOURCE_TIMEOUT_SECONDS } from '../contracts/workflows.ts';
import { getAdvisoryArchive } from '../core/issues/source-mapping/advisories.ts';
import type { Core } from '../core/platform/core.ts';
import { createUnprocessableError } from '../core/platform/errors.ts';
import { getGrammar, getLockfileEcosystem, isAnalyzableFile, SOURCE_LIMITS } from '../policy/source-files.ts';
import { SandboxDeadlineError, withSandbox } from '../sandbox/index.ts';
import type { ActivityDependencies } from './dependencies.ts';

const MAX_MESSAGE_BYTES = 4 * 1024 ** 2;
const STALE_DAYS = 7;

const rejectHostCall = () => Promise.reject(new Error('Source analysis sends nothing'));
const DISABLED_HOST_API = new Proxy({} as HostApi, { get: () => rejectHostCall });

const formatMegabytes = (bytes: number) => `${Math.ceil(bytes / 1024 ** 2)} MB`;

/**
 * Copies source files into a sandbox as data. Returns the package ecosystems in use, and coverage gaps for files that
 * are too large or binary.
 */
export async function copySourceToSandbox(engine: Pick<SourceApi, 'addSource'>, source: FileTree) {
  const getSizeLimit = (path: string) =>
    getLockfileEcosystem(path) ? SOURCE_LIMITS.lockfileBytes : SOURCE_LIMITS.fileBytes;
  const relevantFiles = (await source.list()).filter(({ path }) => isAnalyzableFile(path));
  const filesWithinLimit = relevantFiles.filter(({ path, size }) => size <= getSizeLimit(path));
  const totalBytes = filesWithinLimit.reduce((sum, { size }) => sum + size, 0);
  if (totalBytes > SOURCE_LIMITS.totalBytes) {
    throw createUnprocessableError(
      `The source has ${formatMegabytes(totalBytes)} of text, and the limit is ${formatMegabytes(SOURCE_LIMITS.totalBytes)}. Narrow the app's sourcePaths`,
    );
  }
  const gaps: CoverageGap[] = relevantFiles
    .filter(({ path, size }) => size > getSizeLimit(path) && (getGrammar(path) || getLockfileEcosystem(path)))
    .map(({ path }) =>
      createGap(
        path,
        'source-not-analysed',
        `It is larger than ${formatMegabytes(getSizeLimit(path))}, so it was not analysed`,
      ),
    );

  const ecosystems = new Set<string>();
  let [files, size] = [[] as { path: string; text: string }[], 0];
  const sendBatch = async () => {
    for (const ecosystem of await engine.addSource({ files })) ecosystems.add(ecosystem);
    [files, size] = [[], 0];
  };
  for await (const { path, bytes } of source.readMany(filesWithinLimit.map(({ path }) => path))) {
    // A byte-order mark is kept, so that a generated diff applies to the original file.
    if (!bytes.includes(0)) files.push({ path, text: bytes.toString() });
    else if (getGrammar(path) || getLockfileEcosystem(path))
      gaps.push(createGap(path, 'source-not-analysed', 'It is not UTF-8 text, so it was not analysed'));
    size += bytes.length;
    if (size >= MAX_MESSAGE_BYTES) await sendBatch();
  }
  await sendBatch();
  return { ecosystems, gaps };
}

async function copyAdvisories(
  core: Core,
  engine: SourceApi,
  ecosystems: Set<string>,
  signal: AbortSignal,
): Promise<CoverageGap[]> {
  const gaps: CoverageGap[] = [];
  for (const ecosystem of ecosystems) {
    const archive = await getAdvisoryArchive(core, ecosystem, signal);
    if (!archive) continue;
    if (archive.days > STALE_DAYS)
      gaps.push(
        createGap(
          `${ecosystem} advisories of the last ${archive.days} days`,
          'dependencies-not-checked',
          'The copy was not refreshed',
        ),
      );
    for await (const bytes of createReadStream(archive.file, { highWaterMark: MAX_MESSAGE_BYTES })) {
      await engine.addAdvisories({ ecosystem, chunk: bytes.toString('base64') });
    }
  }
  return gaps;
}

export interface AnalyseOptions {
  runId: string;
  fixes: boolean;
  dependencies: boolean;
  signal: AbortSignal;
}

/** A sandbox for work on source. It has no gateway. */
export async function withSourceSandbox<Result>(
  { getSandboxDriver }: ActivityDependencies,
  { runId, ...limits }: { runId: string; deadline: Date; signal: AbortSignal },
  work: (engine: SourceApi) => Promise<Result>,
): Promise<Result> {
  return withSandbox(
    await getSandboxDriver(),
    { host: DISABLED_HOST_API, labels: { 'assay.run': runId }, ...limits },
    work,
  ).catch((error) => {
    throw error instanceof SandboxDeadlineError
      ? createUnprocessableError('Work on the source did not finish in its time')
      : error;
  });
}

export function analyseSourceFiles(
  deps: ActivityDependencies,
  source: FileTree,
  options: AnalyseOptions,
): Promise<SourceAnalysis> {
  const { runId, fixes, dependencies, signal } = options;
  const deadline = new Date(Date.now() + SOURCE_TIMEOUT_SECONDS * 1000);
  return withSourceSandbox(deps, { runId, deadline, signal }, async (engine) => {
    const { ecosystems, gaps } = await copySourceToSandbox(engine, source);
    const advisoryGaps = dependencies ? await copyAdvisories(deps.core, engine, ecosystems, signal) : [];
    const result = await engine.analyseSource({ fixes });
    return {
      ...result,
      notTested: [...gaps, ...result.notTested, ...advisoryGaps],
      unfinished: [...result.unfinished, ...gaps.map(({ item }) => item)],
    };
  });
}
