import { CODE_LANGUAGES, type CodeLanguage, type CodeLanguageId } from '../proof/code-languages.ts';
import { type InsertionPoint, variesWithEveryValue } from './insertion-point.ts';
import { proposeConditionProofs } from './query-injection.ts';
import type { Target } from './target.ts';
import { detectByDelay } from './timing.ts';

const LANGUAGE_IDS = Object.keys(CODE_LANGUAGES) as CodeLanguageId[];
const DEFAULT_LANGUAGE_IDS: CodeLanguageId[] = ['ecmascript', 'python'];
const NUMBER_PATTERN = /^-?\d+(?:\.\d+)?$/;

type CodeTemplate = (expression: string, language: CodeLanguage) => string;

/** Returns the ways in which the input may be part of code. It costs one request unless the input reacts. */
async function selectCodeTemplates(insertionPoint: InsertionPoint, isCodeParameter: boolean): Promise<CodeTemplate[]> {
  const { target, value, sendProbe } = insertionPoint;
  const { marker, markerProbe, metacharacterProbe, affectsResponse, isSyntaxSensitive } =
    await insertionPoint.profileParameter();
  async function isValidCode(code: string) {
    const result = await sendProbe(code);
    return !(await target.isSamePage(result, markerProbe)) && !(await target.isSamePage(result, metacharacterProbe));
  }
  if (isSyntaxSensitive && (await variesWithEveryValue(insertionPoint))) return [];
  const templates: CodeTemplate[] = [];
  // In SQL, the value in parentheses selects the same row as the value.
  if (NUMBER_PATTERN.test(value) && affectsResponse && (await isValidCode(`(${value})`)))
    templates.push((code) => code);
  else if (await isValidCode(`'${marker}'`)) templates.push((code, { toText }) => toText(code));
  else if (isCodeParameter && (await isValidCode(`'${marker}';`))) templates.push((code) => `${code};`);
  for (const quote of isSyntaxSensitive ? [`'`, `"`] : [])
    templates.push((code, { concatenation, toText }) => [value + quote, toText(code), quote].join(concatenation));
  return templates;
}

/** Builds a payload that sleeps once, whether the input is the whole code or inside a string with either quote. */
function buildSleepPolyglot({ sleep: { prefix, suffix, comment }, concatenation }: CodeLanguage, seconds: string) {
  const call = prefix + seconds + suffix;
  const [singleQuoted, doubleQuoted] = [`'`, `"`].map((quote) => [quote, call, quote].join(concatenation));
  return comment === '#' ? `${call}#${singleQuoted}${doubleQuoted}` : `${call}/*${singleQuoted}${doubleQuoted}*/`;
}

function listLikelyLanguages({ endpoint, baseline }: Target): CodeLanguageId[] {
  const platformText = [
    endpoint.path.replace(/^[^.]*/, ''),
    ...baseline.response.headers.filter(([name]) => /^(?:server|x-powered-by|x-runtime)$/.test(name)).flat(),
  ].join(' ');
  const languageIds = LANGUAGE_IDS.filter((id) => CODE_LANGUAGES[id].platform.test(platformText));
  return languageIds.length > 0 ? languageIds : DEFAULT_LANGUAGE_IDS;
}

/**
 * Detects evaluated code whose result is not in the response: by an expression that throws if a condition is false or,
 * if errors are hidden too, by a delay.
 */
export async function* detectHiddenEvaluation(insertionPoint: InsertionPoint, isCodeParameter: boolean) {
  const { metacharacterProbe, affectsResponse, isSyntaxSensitive, isNumericOnly } =
    await insertionPoint.profileParameter();
  if (isNumericOnly || insertionPoint.hasKnownSink()) return;
  for (const template of await selectCodeTemplates(insertionPoint, isCodeParameter)) {
    for (const id of LANGUAGE_IDS) {
      const buildValue = (condition: string) => template(condition, CODE_LANGUAGES[id]);
      yield* proposeConditionProofs(insertionPoint, id, buildValue, metacharacterProbe);
    }
  }
  if (!isCodeParameter && (affectsResponse || isSyntaxSensitive)) return;
  for (const id of isCodeParameter ? LANGUAGE_IDS : listLikelyLanguages(insertionPoint.target))
    yield* detectByDelay(insertionPoint, 'code', (seconds) => buildSleepPolyglot(CODE_LANGUAGES[id], seconds));
}
