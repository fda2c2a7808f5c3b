import type { HttpResponse } from '../client/client.ts';

const MAX_SEARCH_LENGTH = 50_000;

/** One frame of a trace from Node, Python, the JVM, .NET, PHP, Ruby or Go. Each names a source file and a line. */
const STACK_FRAME_PATTERN = new RegExp(
  [
    /\bat (?:[\w.<>$[\] ]{1,100}\()?(?:file:\/\/)?(?:\/|[A-Z]:\\)[^\s:()<]{1,200}\.[cm]?[jt]s:\d+:\d+/,
    /\bFile (?:\\?"|&#34;|&quot;)[^\s"&]{1,200}\.py(?:\\?"|&#34;|&quot;), line \d+/,
    /\b[\w$]{1,60}\.[\w$<>]{1,60}\(\w{1,80}\.(?:java|kt|scala):\d+\)/,
    / in (?:\/|[A-Z]:\\)[^\s:<]{1,200}\.(?:cs|vb):line \d+/,
    /#\d+ (?:\/|\\\/|[A-Z]:\\)[^\s(<]{1,200}\.php\(\d+\)/,
    /\/[\w.-]{1,80}\.rb:\d+:in /,
    /\/[\w.-]{1,80}\.go:\d+ \+0x/,
  ]
    .map(({ source }) => source)
    .join('|'),
);
/** PHP prints this into a page whose status may well be 200. An article that quoted it would escape the tags. */
const PHP_ERROR_PATTERN = / in <b>[^<\s]{1,200}\.php<\/b> on line <b>\d+<\/b>/;

export function findStackFrame({ status, text }: HttpResponse): string | undefined {
  const bodyPrefix = text.slice(0, MAX_SEARCH_LENGTH);
  return (
    (status >= 400 ? STACK_FRAME_PATTERN.exec(bodyPrefix)?.[0] : undefined) ?? PHP_ERROR_PATTERN.exec(bodyPrefix)?.[0]
  );
}
