import { z } from 'zod';
import { HttpMethod, Severity } from './common.ts';
import { CoverageGap } from './coverage.ts';
import { InputRef } from './surface.ts';

/** Lines of a file. The path is relative to the repository's root, and lines count from 1. */
export const SourceLocation = z.object({ file: z.string(), startLine: z.int().min(1), endLine: z.int().min(1) });
export type SourceLocation = z.infer<typeof SourceLocation>;

/** The code runs only when this input has this value. */
export const InputCondition = InputRef.extend({ equals: z.string() });
export type InputCondition = z.infer<typeof InputCondition>;

/** An input, and where the code reads it. */
export const TaintSource = InputRef.extend({
  place: SourceLocation,
  when: z.array(InputCondition),
  /** The constants with which the code compares it. */
  comparedValues: z.array(z.string()).optional(),
});
export type TaintSource = z.infer<typeof TaintSource>;

export const SourceRoute = z.object({
  method: HttpMethod,
  /** A template with every router prefix: `/api/orders/{id}`. */
  path: z.string(),
  framework: z.string(),
  /** The handler. */
  place: SourceLocation,
  inputs: z.array(TaintSource),
  /** The route depends on these files and on all that they import, however indirectly. */
  files: z.array(z.string()),
  /** Files that register or mount the route. It depends on them, but not on the other routes that they import. */
  wiring: z.array(z.string()),
});
export type SourceRoute = z.infer<typeof SourceRoute>;

/** One path from a request to a sink. A field is null when it cannot be determined from the code. */
export const TaintPath = z.object({
  route: z.object({ method: HttpMethod, path: z.string() }).nullable(),
  input: InputRef.nullable(),
  when: z.array(InputCondition),
});
export type TaintPath = z.infer<typeof TaintPath>;

/** A change to one file, as a unified diff that `git apply` takes. */
export const SourceFix = z.object({
  title: z.string(),
  filePath: z.string(),
  diff: z.string(),
  explanation: z.string(),
});
export type SourceFix = z.infer<typeof SourceFix>;

/** What a rule found in the source. Rule, file and symbol identify it within a repository. */
export const SourceFinding = z.object({
  kind: z.enum(['flow', 'configuration', 'secret', 'dependency']),
  /** For a flow, the id of the live check that can prove it, where there is one. */
  rule: z.string(),
  place: SourceLocation,
  /** The enclosing function; for a secret its name, and for a dependency the package. */
  symbol: z.string(),
  name: z.string(),
  description: z.string(),
  remediation: z.string(),
  severity: Severity,
  cwe: z.string().regex(/^CWE-\d+$/),
  /** The lines that show it, with secrets masked. */
  evidence: z.string(),
  reaches: z.array(TaintPath),
  /**
   * True for a flow that passes through validation or escaping. It is not reported by itself, but locates a finding
   * that is proven live.
   */
  mitigated: z.boolean(),
  /** Only a fix that passed `validateFix`. */
  fix: SourceFix.nullable(),
});
export type SourceFinding = z.infer<typeof SourceFinding>;

/** The fields of a source finding that an issue stores in order to match it in a later version. */
export type SourceRef = Pick<SourceFinding, 'kind' | 'rule' | 'symbol' | 'reaches'> & { file: string };

export const SourceAnalysis = z.object({
  routes: z.array(SourceRoute),
  findings: z.array(SourceFinding),
  /** Every file that was parsed, with the files that it imports or includes. */
  imports: z.array(z.tuple([z.string(), z.array(z.string())])),
  /** Unsupported languages, files that do not parse, and dependencies without advisory data. */
  notTested: z.array(CoverageGap),
  /** Files on which a rule did not finish. The absence of a finding in one of them is not evidence of a fix. */
  unfinished: z.array(z.string()),
  /** The committed secrets in plaintext, for masking. They are stored encrypted, and never shown. */
  secrets: z.array(z.string()),
});
export type SourceAnalysis = z.infer<typeof SourceAnalysis>;

export const SourceLines = z.object({ lines: z.array(z.string()), startLine: z.int(), totalLines: z.int() });
export type SourceLines = z.infer<typeof SourceLines>;

export const SourceMatches = z.object({
  matches: z.array(z.object({ file: z.string(), line: z.int(), text: z.string() })),
  truncated: z.boolean(),
});
export type SourceMatches = z.infer<typeof SourceMatches>;

export const FixVerdict = z.discriminatedUnion('ok', [
  /** The normalized diff to store, and whether it was shown to remove a taint flow. */
  z.object({ ok: z.literal(true), filePath: z.string(), diff: z.string(), flowGone: z.boolean() }),
  z.object({ ok: z.literal(false), reason: z.string() }),
]);
export type FixVerdict = z.infer<typeof FixVerdict>;

/** The engine's RPC methods for source analysis. None needs `start` or sends requests; `addSource` comes first. */
export interface SourceApi {
  /** Adds files, in any number of calls. Returns the advisory ecosystems that their lockfiles use. */
  addSource(request: { files: { path: string; text: string }[] }): Promise<string[]>;
  /** Appends a base64 `chunk` to an ecosystem's OSV archive, for the next `analyseSource`. */
  addAdvisories(request: { ecosystem: string; chunk: string }): Promise<void>;
  analyseSource(request: { fixes: boolean }): Promise<SourceAnalysis>;
  /** At most 400 lines, with secrets masked. Null when there is no such file. */
  readSource(request: { file: string; startLine?: number; endLine?: number }): Promise<SourceLines | null>;
  /** Literal text in any letter case, in the files whose path contains `within`. At most 100 matches, masked. */
  searchSource(request: { text: string; within?: string }): Promise<SourceMatches>;
  /**
   * Validates a fix: `diff` applies to one file, the result parses, `flow` is gone from it and no other flow is new.
   */
  checkFix(request: { diff: string; flow: { rule: string; file: string; symbol: string } | null }): Promise<FixVerdict>;
}
