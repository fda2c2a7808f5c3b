import { createContext, Script } from 'node:vm';
import regexpTree from 'regexp-tree';
import type { Expression } from 'regexp-tree/ast';

const MAX_PATTERN_LENGTH = 2000;
const MAX_SAMPLE_LENGTH = 1000;
const MAX_STEPS = 20_000;
const MATCH_TIMEOUT_MS = 500;
/** In order of preference. A variant starts at another of the first four, to satisfy lookaheads. */
const CHARACTERS = [
  ...'a1A!bcdefghijklmnopqrstuvwxyz234567890BCDEFGHIJKLMNOPQRSTUVWXYZ-_.@+:/#$%&*=?,;~^|()[]{}<>\'"`\\ éÉаАα一あア가',
];
const VARIANT_COUNT = 4;

/** The pattern is untrusted and may backtrack without end, so it runs under a timeout. */
const findMatchScript = new Script('candidates.find((candidate) => expression.test(candidate))');
let matchContext: object | undefined;

interface LengthBounds {
  minLength?: number;
  maxLength?: number;
}

/** The character of a node, which the parser's types omit. */
const getSymbol = (node?: object) => (node as { symbol?: string } | undefined)?.symbol ?? '';

function compilePattern(pattern: string) {
  for (const flags of ['u', '']) {
    try {
      const expression = new RegExp(pattern, flags);
      return { expression, tree: regexpTree.parse(`/${expression.source}/${flags}`, { captureLocations: true }).body };
    } catch {
      // Many patterns have escapes such as `\-`, which are only valid without the `u` flag.
    }
  }
}

/** Generates the shortest match, with up to `extraLength` more characters in its repetitions. */
function generateMatch(tree: Expression | null, flags: string, variant: number, extraLength: number): string {
  const groups = new Map<string | number, string>();
  let remainingLength = extraLength;
  let stepCount = 0;
  let characterCount = 0;

  function chooseCharacter(source: string, fallback = '') {
    const expression = new RegExp(source, flags);
    const offset = variant === 0 ? 0 : (characterCount++ + variant) % 4;
    return [...CHARACTERS.slice(offset), ...CHARACTERS].find((character) => expression.test(character)) ?? fallback;
  }

  function generateNode(node: Expression | null): string {
    if (++stepCount > MAX_STEPS) throw new RangeError(`The pattern needs over ${MAX_STEPS} steps`);
    switch (node?.type) {
      case 'Alternative':
        return node.expressions.map(generateNode).join('');
      case 'Disjunction': {
        const [first, second] = variant % 2 === 0 ? [node.left, node.right] : [node.right, node.left];
        return generateNode(first) || generateNode(second);
      }
      case 'Group': {
        const text = generateNode(node.expression);
        if (node.capturing) groups.set(node.number, text).set(node.name ?? '', text);
        return text;
      }
      case 'Backreference':
        return groups.get(node.reference) ?? '';
      case 'Repetition': {
        const { quantifier } = node;
        const min = quantifier.kind === 'Range' ? quantifier.from : Number(quantifier.kind === '+');
        const max = quantifier.kind === 'Range' ? (quantifier.to ?? Infinity) : quantifier.kind === '?' ? 1 : Infinity;
        let text = '';
        for (let count = 0; count < min || (count < max && remainingLength > 0); count++) {
          const isExtra = count >= min;
          if (isExtra) remainingLength--;
          text += generateNode(node.expression);
        }
        return text;
      }
      case 'Assertion':
      case undefined:
        return '';
      default: {
        if (node?.type === 'Char' && node.kind !== 'meta') return getSymbol(node);
        const first = node?.type === 'CharacterClass' ? node.expressions[0] : undefined;
        const fallback = getSymbol(first?.type === 'ClassRange' ? first.from : first);
        return chooseCharacter((node as { loc?: { source: string } }).loc?.source ?? '', fallback);
      }
    }
  }

  return generateNode(tree);
}

/**
 * Returns a non-empty text that matches `pattern` and the length bounds: the first of `preferredValues` that does, or
 * else a generated one. Returns undefined if the pattern is invalid or no match was found.
 */
export function samplePattern(
  pattern: string,
  preferredValues: string[],
  { minLength = 1, maxLength = MAX_SAMPLE_LENGTH }: LengthBounds = {},
): string | undefined {
  const compiled = pattern.length > MAX_PATTERN_LENGTH ? undefined : compilePattern(pattern);
  if (!compiled) return undefined;
  const { expression, tree } = compiled;

  function findMatch(texts: string[]): string | undefined {
    const candidates = texts.filter(({ length }) => length >= Math.max(minLength, 1) && length <= maxLength);
    matchContext ??= createContext();
    Object.assign(matchContext, { candidates, expression });
    return findMatchScript.runInContext(matchContext, { timeout: MATCH_TIMEOUT_MS });
  }

  function generateCandidates(variant: number) {
    const shortest = generateMatch(tree, expression.flags, variant, 0);
    const missingLength = Math.max(0, Math.min(minLength, MAX_SAMPLE_LENGTH) - shortest.length);
    const longer = [missingLength, 1, 7, 12].map((extra) => generateMatch(tree, expression.flags, variant, extra));
    // A pattern without `$` accepts any suffix.
    return [shortest, ...longer, shortest.padEnd(shortest.length + missingLength, 'a')];
  }

  try {
    let match = findMatch(preferredValues);
    for (let variant = 0; variant < VARIANT_COUNT; variant++) match ??= findMatch(generateCandidates(variant));
    return match;
  } catch {
    // The step limit or the timeout was exceeded.
    return undefined;
  }
}
