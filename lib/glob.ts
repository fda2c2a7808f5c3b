/** Wildcard matching that backtracks only to the last wildcard, so no pattern takes exponential time. */
function matchesSequence(
  pattern: ArrayLike<string>,
  items: ArrayLike<string>,
  wildcard: string,
  matchesItem: (part: string, item: string) => boolean,
): boolean {
  let patternIndex = 0;
  let itemIndex = 0;
  let lastWildcard = -1;
  let resumeAt = 0;
  while (itemIndex < items.length) {
    if (pattern[patternIndex] === wildcard) {
      lastWildcard = patternIndex++;
      resumeAt = itemIndex;
    } else if (
      patternIndex < pattern.length &&
      matchesItem(pattern[patternIndex] as string, items[itemIndex] as string)
    ) {
      patternIndex++;
      itemIndex++;
    } else if (lastWildcard >= 0) {
      patternIndex = lastWildcard + 1;
      itemIndex = ++resumeAt;
    } else return false;
  }
  while (pattern[patternIndex] === wildcard) patternIndex++;
  return patternIndex === pattern.length;
}

const splitPath = (path: string) => path.toLowerCase().split('/').filter(Boolean);
const splitGlob = (glob: string) => splitPath(glob).map((part) => part.replace(/\{[^{}]*\}|<[^<>]*>|^:\w+$/g, '*'));
const matchesSegment = (part: string, segment: string) => matchesSequence(part, segment, '*', (a, b) => a === b);

/**
 * `*`, `{name}` and `:name` match within one segment, and `**` any number of segments.
 * Letter case and empty segments are ignored.
 */
export function matchesGlob(glob: string, path: string): boolean {
  return matchesSequence(splitGlob(glob), splitPath(path), '**', matchesSegment);
}

/** The broad match used for prohibitions: a lone `*` spans segments, and every path below a match is included. */
export function coversPath(glob: string, path: string): boolean {
  const parts = splitPath(glob).map((part) => (part === '*' ? '**' : part));
  return matchesGlob(parts.length === 0 ? '/' : `${parts.join('/')}/**`, path);
}
