import { applyPatch, parsePatch, structuredPatch } from 'diff';
import type { FixVerdict, SourceFix } from '../../../contracts/source.ts';
import { getGrammar } from '../../../policy/source-files.ts';
import { analyseProgram } from '../flows/analyse.ts';
import { getFlowIdentity, type TaintFlow } from '../flows/findings.ts';
import type { ModuleResolver } from '../program/modules.ts';
import { parseUnit, type SourceProgram, type SourceUnit } from '../program/program.ts';
import { ParseError } from '../syntax/parser.ts';
import { applyEdits } from './edits.ts';
import { REWRITES } from './rewrites.ts';

/** Each round analyses the program again, to validate one fix in every file. */
const MAX_FIXES_PER_FILE = 25;

export interface ProgramAnalysis {
  program: SourceProgram;
  resolver: ModuleResolver;
  flows: TaintFlow[];
  mask(text: string): string;
}

/**
 * Creates a unified diff with the most context lines that contain no secret and no invalid UTF-8, since a diff with
 * those masked or replaced would not apply.
 */
function createUnifiedDiff({ mask }: ProgramAnalysis, path: string, before: string, after: string): string | undefined {
  const diffs = [3, 2, 1].values().map((context) => {
    const { hunks } = structuredPatch(path, path, before, after, '', '', { context });
    const lines = hunks.flatMap((hunk) => [
      `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
      ...hunk.lines,
    ]);
    return [`--- a/${path}`, `+++ b/${path}`, ...lines, ''].join('\n');
  });
  return /["\\\p{Cc}]/u.test(path) ? undefined : diffs.find((diff) => mask(diff) === diff && !diff.includes('\uFFFD'));
}

/** Applies `diff` and parses the result. Returns an error message if either step fails. */
function applyDiff({ program }: ProgramAnalysis, path: string, diff: string): SourceUnit | string {
  const text = applyPatch(program.files.get(path) ?? '', diff);
  if (text === false) return `The diff does not apply to ${path}`;
  try {
    const unit = parseUnit(program.parse, path, text);
    return unit.isValid ? unit : `${path} does not parse after the change`;
  } catch (error) {
    if (error instanceof ParseError) return `${path} does not parse after the change`;
    throw error;
  }
}

const groupUnmitigatedFlows = (flows: TaintFlow[]) =>
  Map.groupBy(
    flows.filter(({ mitigated }) => !mitigated),
    getFlowIdentity,
  );

/**
 * Analyses the program again with the `changed` units. Returns a function that gives the rejection reason, if any, for
 * a changed file and a flow identity.
 */
function createFixValidator(analysis: ProgramAnalysis, changed: SourceUnit[]) {
  const { program, resolver } = analysis;
  const units = new Map([...program.units, ...changed.map((unit) => [unit.path, unit] as const)]);
  const { flows, incompleteFiles } = analyseProgram({ ...program, units }, resolver);
  const [before, after] = [groupUnmitigatedFlows(analysis.flows), groupUnmitigatedFlows(flows)];
  const newFlows = [...after]
    .filter(([identity, currentFlows]) => currentFlows.length > (before.get(identity)?.length ?? 0))
    .flatMap(([, currentFlows]) => currentFlows);
  const filesWithNewFlows = new Set(
    newFlows.flatMap(({ site, paths }) => [site.unit.path, ...paths.map(({ sink }) => sink.unit.path)]),
  );

  return (path: string, identity?: string): string | undefined => {
    const flow = identity ? before.get(identity) : undefined;
    if (
      [path, ...(flow?.[0]?.paths.map(({ entryPoint }) => entryPoint.unit.path) ?? [])].some((file) =>
        incompleteFiles.has(file),
      )
    ) {
      return 'Analysis of the changed code reached the step limit';
    }
    if (identity && flow && (after.get(identity)?.length ?? 0) >= flow.length)
      return 'The input still reaches the sink';
    return filesWithNewFlows.has(path) || (changed.length === 1 && newFlows.length)
      ? 'The change lets an input reach another sink'
      : undefined;
  };
}

/** Generates rule-based fixes, and returns those that pass validation. */
export function proposeFixes(analysis: ProgramAnalysis): Map<TaintFlow, SourceFix> {
  const candidates = analysis.flows.flatMap((flow) => {
    const rewrite = !flow.mitigated && REWRITES[flow.rule]?.(analysis.program, flow);
    return rewrite ? { flow, ...rewrite } : [];
  });
  const queues = [...Map.groupBy(candidates, ({ unit }) => unit).values()];
  const fixes = new Map<TaintFlow, SourceFix>();
  for (let round = 0; round < MAX_FIXES_PER_FILE; round++) {
    const patchedCandidates = queues
      .flatMap((queue) => queue[round] ?? [])
      .flatMap(({ flow, unit, edits, title, explanation }) => {
        const diff = createUnifiedDiff(analysis, unit.path, unit.text, applyEdits(unit, edits));
        const result = diff && applyDiff(analysis, unit.path, diff);
        return diff && typeof result === 'object'
          ? { flow, result, fix: { title, explanation, diff, filePath: unit.path } }
          : [];
      });
    if (patchedCandidates.length === 0) continue;
    const getRejectionReason = createFixValidator(
      analysis,
      patchedCandidates.map(({ result }) => result),
    );
    for (const { flow, fix } of patchedCandidates)
      if (!getRejectionReason(fix.filePath, getFlowIdentity(flow))) fixes.set(flow, fix);
  }
  return fixes;
}

function listPatchedFiles(diff: string): string[] {
  try {
    return parsePatch(diff).map(({ newFileName = '' }) => newFileName.replace(/^b\//, ''));
  } catch {
    return [];
  }
}

/** Applies the same validation to an external diff, such as a model's. */
export function validateFix(
  analysis: ProgramAnalysis,
  inputDiff: string,
  flow: { rule: string; file: string; symbol: string } | null,
): FixVerdict {
  const rejectFix = (reason: string): FixVerdict => ({ ok: false, reason });
  const [filePath, ...others] = listPatchedFiles(inputDiff);
  if (!filePath || others.length)
    return rejectFix('It must be a unified diff of exactly one file, with correct line counts');
  const before = analysis.program.files.get(filePath);
  if (before === undefined) return rejectFix(`There is no file ${filePath}`);
  if (!getGrammar(filePath)) return rejectFix(`${filePath} is not in a language that can be parsed`);
  const unit = applyDiff(analysis, filePath, inputDiff);
  if (typeof unit === 'string') return rejectFix(unit);
  if (unit.text === before) return rejectFix('The diff changes nothing');
  const diff = createUnifiedDiff(analysis, filePath, before, unit.text);
  if (!diff) return rejectFix('The diff would contain a committed secret, or text that is not UTF-8');

  const identity = flow ? JSON.stringify([flow.rule, flow.file, flow.symbol]) : undefined;
  const rejectionReason = createFixValidator(analysis, [unit])(filePath, identity);
  return rejectionReason
    ? rejectFix(rejectionReason)
    : { ok: true, filePath, diff, flowGone: groupUnmitigatedFlows(analysis.flows).has(identity ?? '') };
}
