import { createGap } from '../../contracts/gap-codes.ts';
import type { SourceAnalysis, SourceApi, SourceMatches } from '../../contracts/source.ts';
import { createMasker } from '../../policy/mask.ts';
import { getLockfileEcosystem, isTestFile } from '../../policy/source-files.ts';
import { findConfigurationFlaws } from './configuration/index.ts';
import { createDependencyCheck } from './dependencies.ts';
import { proposeFixes, validateFix } from './fixes/validation.ts';
import { analyseProgram, parseProgram } from './flows/analyse.ts';
import { describeFlow, sortByLikelihood } from './flows/findings.ts';
import { findClientSideFlows } from './flows/pages.ts';
import { describeRoutes } from './routes/describe.ts';
import { findSecrets } from './secrets.ts';

const MAX_LINES_READ = 400;
const MAX_LINE_LENGTH = 500;
const MAX_MATCHES = 100;

/** Calls `create` on first use and caches its result. */
function createLazyGetter<Value>(create: () => Value) {
  let cached: { value: Value } | undefined;
  return () => {
    cached ??= { value: create() };
    return cached.value;
  };
}

function createAnalysisCache(files: ReadonlyMap<string, string>) {
  const getSecrets = createLazyGetter(() => {
    const scan = findSecrets(files);
    const masker = createMasker();
    masker.add(scan.values);
    return { ...scan, masker };
  });
  const getProgramAnalysis = createLazyGetter(async () => {
    const parsed = await parseProgram(files);
    return { ...parsed, ...analyseProgram(parsed.program, parsed.resolver), mask: getSecrets().masker.mask };
  });
  return { getSecrets, getProgramAnalysis };
}

/** The engine's static analysis API. It keeps the files as text and never executes them. */
export function createSourceAnalyser(): SourceApi {
  const files = new Map<string, string>();
  const dependencies = createDependencyCheck();
  let cache = createAnalysisCache(files);
  const maskLine = (line: string) => cache.getSecrets().masker.excerpt(line, MAX_LINE_LENGTH);

  async function analyseSource({ fixes: includeFixes }: { fixes: boolean }): Promise<SourceAnalysis> {
    const dependencyResult = await dependencies.checkDependencies(files);
    const analysis = await cache.getProgramAnalysis();
    const { findings, confirmedValues, masker } = cache.getSecrets();
    const imports = analysis.resolver.buildImportGraph();
    for (const [file, included] of analysis.includes) imports.set(file, included);
    const fixes = includeFixes ? proposeFixes(analysis) : undefined;
    const flows = sortByLikelihood([
      ...analysis.flows,
      ...findClientSideFlows(analysis.program, analysis.resolver, analysis.entryPoints),
    ]).map((flow) => ({
      ...masker.maskDeep(describeFlow(flow, maskLine)),
      fix: fixes?.get(flow) ?? null,
    }));
    const stepLimitGaps = [...analysis.incompleteFiles].map((item) =>
      createGap(item, 'source-not-analysed', 'Its analysis reached the step limit'),
    );
    return {
      routes: masker.maskDeep(describeRoutes(analysis.entryPoints, imports)),
      findings: [
        ...flows,
        ...masker.maskDeep(findConfigurationFlaws(analysis.program, maskLine)),
        ...findings,
        ...dependencyResult.findings,
      ],
      imports: [...imports].map(([file, importedFiles]) => [file, [...importedFiles]]),
      notTested: [...analysis.gaps, ...stepLimitGaps, ...dependencyResult.gaps],
      unfinished: [...analysis.unparsedFiles, ...analysis.incompleteFiles, ...dependencyResult.unchecked],
      secrets: confirmedValues,
    };
  }

  return {
    analyseSource,
    addAdvisories: ({ ecosystem, chunk }) => dependencies.addAdvisories(ecosystem, chunk),
    checkFix: async ({ diff, flow }) => validateFix(await cache.getProgramAnalysis(), diff, flow),

    async addSource(request) {
      for (const { path, text } of request.files) files.set(path, text);
      cache = createAnalysisCache(files);
      return [
        ...new Set(request.files.flatMap(({ path }) => (isTestFile(path) ? [] : (getLockfileEcosystem(path) ?? [])))),
      ];
    },

    async readSource({ file, startLine = 1, endLine = Number.POSITIVE_INFINITY }) {
      const fileLines = files.get(file)?.split(/\r?\n/);
      if (!fileLines) return null;
      const firstLine = Math.max(1, Math.trunc(startLine));
      const lines = fileLines
        .slice(firstLine - 1, Math.max(0, Math.min(endLine, firstLine - 1 + MAX_LINES_READ)))
        .map(maskLine);
      return { lines, startLine: firstLine, totalLines: fileLines.length };
    },

    async searchSource({ text, within = '' }) {
      const needle = text.toLowerCase();
      const matches: SourceMatches['matches'] = [];
      for (const [file, content] of files) {
        if (!needle || !file.includes(within) || !content.toLowerCase().includes(needle)) continue;
        for (const [index, line] of content.split(/\r?\n/).entries()) {
          // The match is repeated on the masked line, so that a secret cannot be guessed one character at a time.
          if (
            !line.toLowerCase().includes(needle) ||
            !cache.getSecrets().masker.mask(line).toLowerCase().includes(needle)
          )
            continue;
          if (matches.length === MAX_MATCHES) return { matches, truncated: true };
          matches.push({ file, line: index + 1, text: maskLine(line) });
        }
      }
      return { matches, truncated: false };
    },
  };
}
