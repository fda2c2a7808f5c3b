import { type AnswerKey, listKeyClasses } from './answer-key.ts';
import type { VulnerabilityClassName } from './classes.ts';
import { startCountingProxy } from './proxy.ts';
import { type DetectionScore, type ScannerFinding, scoreFindings } from './score.ts';

export interface OpenTarget {
  url: URL;
  key: AnswerKey;
  /** The file for `assay scan --config`. */
  config: string;
  close?(): Promise<void>;
}

export interface BenchTarget {
  name: string;
  /** Called once for each scanner, so that a bundled app starts afresh. */
  open(): Promise<OpenTarget>;
}

export interface BenchScanner {
  name: string;
  covers(name: VulnerabilityClassName): boolean;
  /** `unfinished` says why the scan stopped short, if it did. */
  scan(
    target: OpenTarget,
    classes: VulnerabilityClassName[],
  ): Promise<{ findings: ScannerFinding[]; unfinished?: string }>;
}

/** One scanner's pass over one target. */
export interface ScannerRun {
  scanner: string;
  target: string;
  scores: { class: VulnerabilityClassName; score: DetectionScore }[];
  excluded: AnswerKey['excluded'];
  requests: number;
  seconds: number;
  unfinished?: string;
}

/** Undefined when the scanner has no check for any class in the target's key. */
export async function measureScanner(scanner: BenchScanner, target: BenchTarget): Promise<ScannerRun | undefined> {
  await using resources = new AsyncDisposableStack();
  const opened = resources.adopt(await target.open(), (openTarget) => openTarget.close?.());
  const classes = listKeyClasses(opened.key).filter(scanner.covers);
  if (classes.length === 0) return undefined;
  const proxy = resources.adopt(await startCountingProxy(opened.url), (openProxy) => openProxy.close());

  const startedAt = performance.now();
  const { findings, unfinished } = await scanner.scan({ ...opened, url: proxy.url }, classes);
  const seconds = (performance.now() - startedAt) / 1000;
  return {
    scanner: scanner.name,
    target: target.name,
    scores: classes.map((name) => ({ class: name, score: scoreFindings(opened.key, name, findings) })),
    excluded: opened.key.excluded,
    requests: proxy.getRequestCount(),
    seconds,
    unfinished,
  };
}
