import { CHECK_IDS } from '../../../contracts/check-ids.ts';
import { HttpMethod } from '../../../contracts/common.ts';
import type { SuppressionMatcher } from '../../../contracts/rest/knowledge.ts';
import { inferPathTemplate, stripParameterNames } from '../../../http/path-template.ts';
import { matchesGlob } from '../../../lib/glob.ts';

/** The fields of a finding that a false-positive pattern is matched against. */
export interface SuppressionCandidate {
  name: string;
  checkId: string;
  cwe?: string | null;
  origin?: string | null;
  method?: string | null;
  path?: string | null;
  location?: string | null;
  applicationId?: string | null;
}

export const formatCandidateLocation = ({ method, path, location, origin }: SuppressionCandidate) =>
  path ? `${method} ${path}` : (location ?? origin ?? '');

/** A URL, a path, or a file or glob in a repository. "and/or" and a lone slash are prose. */
const LOCATION_PATTERN = /^(?:https?:\/\/.|\/.|[^/]+\/(?:.*\*|.*\.[a-z]\w*$))/i;
const LOCATION_PARTS_PATTERN = /^(?:([A-Z]+) )?(https?:\/\/[^/]+)?(.*)$/s;

const removeDuplicates = (list: string[]) => [...new Set(list)];

/** Drops a query and the punctuation that ends a sentence. */
function stripQueryAndPunctuation(word: string): string {
  let end = word.includes('?') ? word.indexOf('?') : word.length;
  while (end > 0 && '.:!'.includes(word.charAt(end - 1))) end--;
  return word.slice(0, end);
}

/** The end of a sentence, or a conjunction that introduces a contrast. */
const CLAUSE_BOUNDARY = /(?<=[.!?;])\s|\s(?=(?:but|except|excluding|however|unlike|whereas|while)\b)/i;
/** Marks a clause that names something which must still be reported. */
const EXCEPTION_PATTERN =
  /^\s*(?:but not|except|excluding|unlike)\b|\b(?:is|are|remains?|stays?)(?: still| an?)* (?:real|genuine|exploitable|vulnerable)\b|\btrue.positive|(?:\bnot|n['’]t)(?: an?)? (?:false.positive|ignore|suppress|hide)/i;

/** Bounds the comparison of every glob with every exception. */
const MAX_EXCEPTIONS = 20;

function parseClause(text: string) {
  const words = text.split(/[\s,;()[\]"'`‘’“”]+/).map(stripQueryAndPunctuation);
  const paths: string[] = [];
  const prose: string[] = [];
  for (const [index, word] of words.entries()) {
    const method = HttpMethod.options.find((option) => option === words[index - 1]);
    if (LOCATION_PATTERN.test(word) || (method && word === '/')) paths.push(method ? `${method} ${word}` : word);
    else prose.push(word.toLowerCase());
  }
  const cwes = [...prose.join(' ').matchAll(/\bcwe[-–‑: ]?0*(\d{1,5})\b/g)].map(([, number]) => `CWE-${number}`);
  const checkIds = prose.filter((word) => CHECK_IDS.includes(word));
  return { paths, cwes, checkIds, isException: EXCEPTION_PATTERN.test(text) };
}

const hasLocationAndClass = ({ paths, cwes, checkIds }: Omit<SuppressionMatcher, 'name'>) =>
  paths.length > 0 && cwes.length + checkIds.length > 0;

const getGlob = (locationPattern: string) =>
  normalizePathParameters(LOCATION_PARTS_PATTERN.exec(locationPattern)?.[3] ?? '');

/**
 * Extracts the locations and vulnerability classes in an entry. Both are required, so that a vague entry cannot
 * suppress a whole class; otherwise the matcher compares `title` with the finding's name. If some clauses have both, the
 * others are commentary. A matcher cannot express an exception, so an entry whose glob covers one is treated as vague.
 */
export function parseMatcher({ title, content }: { title: string; content: string }): SuppressionMatcher {
  const allClauses = [title, content].flatMap((text) => text.split(CLAUSE_BOUNDARY)).map(parseClause);
  const statements = allClauses.filter(({ isException }) => !isException);
  const clauses = statements.some(hasLocationAndClass) ? statements.filter(hasLocationAndClass) : statements;
  const collectTerms = (field: 'paths' | 'cwes' | 'checkIds') =>
    removeDuplicates(clauses.flatMap((clause) => clause[field]));
  const terms = { paths: collectTerms('paths'), cwes: collectTerms('cwes'), checkIds: collectTerms('checkIds') };
  const exceptedGlobs = allClauses.flatMap(({ paths, isException }) => (isException ? paths.map(getGlob) : []));
  const coversException =
    exceptedGlobs.length > MAX_EXCEPTIONS ||
    terms.paths.map(getGlob).some((glob) => exceptedGlobs.some((path) => matchesGlob(glob, path)));
  return hasLocationAndClass(terms) && !coversException
    ? { ...terms, name: null }
    : { paths: [], cwes: [], checkIds: [], name: title };
}

/** `{id}`, `:id` and `12` all stand for a path parameter, and never for a fixed segment such as `me`. */
const normalizePathParameters = (path: string) =>
  stripParameterNames(inferPathTemplate(path.replace(/(?<=\/):\w+/g, '{id}')).template).replaceAll('{}', '\0');

function matchesLocation(locationPattern: string, candidate: SuppressionCandidate): boolean {
  const [, method, origin, glob = ''] = LOCATION_PARTS_PATTERN.exec(locationPattern) ?? [];
  if (method && method !== candidate.method) return false;
  if (origin && URL.parse(origin)?.origin !== candidate.origin) return false;
  if (candidate.location && !origin && matchesGlob(glob, candidate.location)) return true;
  // A site-wide finding is matched at the root path of its origin.
  const path = candidate.path ?? (candidate.origin ? '/' : null);
  return path !== null && matchesGlob(normalizePathParameters(glob), normalizePathParameters(path));
}

const normalizeName = (name: string) => name.trim().toLowerCase();

export function matchesCandidate(
  { paths, cwes, checkIds, name }: SuppressionMatcher,
  candidate: SuppressionCandidate,
): boolean {
  if (name !== null) return normalizeName(name) === normalizeName(candidate.name);
  const matchesClass = cwes.includes(candidate.cwe ?? '') || checkIds.includes(candidate.checkId);
  return matchesClass && paths.some((locationPattern) => matchesLocation(locationPattern, candidate));
}
