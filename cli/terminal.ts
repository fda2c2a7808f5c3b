import { styleText } from 'node:util';
import type { Severity } from '../contracts/common.ts';
import type { PentestDetail, PentestProgress } from '../contracts/rest/pentests.ts';
import { getErrorMessage } from '../lib/errors.ts';
import { describeProgress } from '../policy/describe-progress.ts';
import { EXIT_CODES } from '../policy/verdict.ts';

type Style = Parameters<typeof styleText>[0];

/** Text from a target must not move the cursor, recolour the terminal or start a line of its own. */
export const sanitizeForTerminal = (text: string) => text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, ' ');

const createStyler = (stream: NodeJS.WriteStream) => (style: Style, text: string) =>
  stream.isTTY && stream.hasColors() ? styleText(style, text, { validateStream: false }) : text;

/** Styles for standard output, which holds results, and for standard error, which holds progress. */
export const styleStdout = createStyler(process.stdout);
export const styleStderr = createStyler(process.stderr);

export const SEVERITY_STYLE: Record<Severity, Style> = {
  critical: ['bold', 'red'],
  high: 'red',
  medium: 'yellow',
  low: 'cyan',
};

const CLEAR_LINE = '\r\x1b[2K';

/** Writes a progress line to stderr. */
export const logProgress = (line: string) =>
  void process.stderr.write(`${process.stderr.isTTY ? CLEAR_LINE : ''}${line}\n`);

/** Writes a result line to stdout. */
export const printLine = (line = '') => void process.stdout.write(`${line}\n`);

/** Prints the error that ends a command, and sets the exit code. */
export function reportFatalError(error: unknown): void {
  logProgress(`assay: ${getErrorMessage(error).split('\n').map(sanitizeForTerminal).join('\n')}`);
  process.exitCode = EXIT_CODES.noVerdict;
}

/** A reader such as `head` may close the pipe early. Crashing would exit with 1, which means that issues were found. */
export function ignoreClosedPipes(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error) => {
      if (error.code !== 'EPIPE') throw error;
    });
  }
}

const PHASE_LABELS = {
  preflight: 'Checking the domain',
  source: 'Reading the source',
  discovery: 'Signing in and discovering endpoints',
  reasoning: "Pursuing the model's objectives",
  'clean-up': 'Removing test data',
};

export function describePhase(
  phase: PentestDetail['phase'],
  completedCount: number,
  totalCount: number,
  progress?: PentestProgress,
): string {
  const label =
    phase === 'testing' ? `Testing: ${completedCount} of ${totalCount} endpoints` : PHASE_LABELS[phase ?? 'preflight'];
  return progress?.requestsSent ? `${label}, ${describeProgress(progress)}` : label;
}

const NON_TTY_STATUS_INTERVAL_MS = 30_000;

/** A status line that is rewritten in place on a terminal, and logged periodically otherwise. */
export function createStatusLine() {
  let last = { text: '', stage: '', at: 0 };
  return {
    show(stage: string, text: string) {
      if (process.stderr.isTTY) {
        process.stderr.write(CLEAR_LINE + styleStderr('dim', text.slice(0, (process.stderr.columns || 80) - 1)));
      } else if (stage !== last.stage || (text !== last.text && Date.now() - last.at > NON_TTY_STATUS_INTERVAL_MS)) {
        logProgress(text);
        last = { text, stage, at: Date.now() };
      }
    },
    clear: () => void (process.stderr.isTTY && process.stderr.write(CLEAR_LINE)),
  };
}

/** Returns a signal that aborts on SIGINT, SIGTERM or SIGHUP, so that the command can clean up. */
export function createInterruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'])
    process.on(name, () => controller.abort(new Error('Interrupted')));
  return controller.signal;
}

export const waitForAbort = (signal: AbortSignal) =>
  new Promise<void>((resolve) => (signal.aborted ? resolve() : signal.addEventListener('abort', () => resolve())));
