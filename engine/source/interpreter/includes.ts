import type { InputCondition } from '../../../contracts/source.ts';
import { joinRepositoryPath } from '../program/modules.ts';
import { getDirectoryName, type SourceUnit } from '../program/program.ts';
import type { InterpreterState } from './state.ts';
import { type AbstractValue, getInputKey, MAX_ALTERNATIVES, UNKNOWN_TEXT } from './values.ts';

/** The maximum number of files evaluated for an include path that a request input selects. The nearest come first. */
const MAX_INPUT_SELECTED_FILES = 100;

export interface IncludeCandidate {
  unit: SourceUnit;
  when: InputCondition[];
  /**
   * True if the input alone selects the file, with no fixed directory prefix, so the file may also be a page of its
   * own.
   */
  isUnprefixed?: boolean;
}

const resolveIncludePath = (directory: string, text: string) =>
  text.startsWith(UNKNOWN_TEXT)
    ? joinRepositoryPath('', text.slice(1))
    : joinRepositoryPath(text.startsWith('/') ? '' : directory, text);

/**
 * Finds the files that match the path `text`. `UNKNOWN_TEXT` at its start stands for a root directory, and in its last
 * segment for any name.
 */
function findMatchingFiles({ program, resolver }: InterpreterState, text: string, directories: string[]): SourceUnit[] {
  const bases = directories.map((directory) => resolveIncludePath(directory, text));
  const exact = bases.flatMap((path) => program.units.get(path) ?? []);
  if (exact.length) return exact.slice(0, 1);
  return bases.flatMap((path) => {
    const [prefix = '', ...suffixes] = path.split(UNKNOWN_TEXT);
    const isMatch = (unit: SourceUnit) =>
      unit.language === 'php' && unit.path.startsWith(prefix) && unit.path.endsWith(suffixes.at(-1) ?? '');
    return suffixes.length && prefix
      ? (resolver.unitsByDirectory.get(getDirectoryName(path))?.filter(isMatch) ?? [])
      : [];
  });
}

/**
 * If the last unknown part of the path is an input, returns the files that it can select, each with the input value
 * that selects it.
 */
function findFilesSelectedByInput(
  { resolver }: InterpreterState,
  { text = UNKNOWN_TEXT, taints = [] }: AbstractValue,
  directories: string[],
): IncludeCandidate[] {
  const [taint] = taints;
  const unknownIndex = text.lastIndexOf(UNKNOWN_TEXT);
  if (!taint?.name || unknownIndex < 0 || taints.some((other) => getInputKey(other) !== getInputKey(taint))) return [];
  const { position, name } = taint;
  const [start, end] = [text.slice(0, unknownIndex), text.slice(unknownIndex + 1)];
  for (const directory of directories) {
    // The appended letter keeps path normalization from removing a trailing slash or changing a file name prefix.
    const prefix = resolveIncludePath(directory, `${start}x`).slice(0, -1);
    const isUnprefixed = prefix === '' || prefix === `${directory}/`;
    const candidates: IncludeCandidate[] = [];
    for (const unit of resolver.listPhpUnits(getDirectoryName(prefix))) {
      if (!unit.path.startsWith(prefix) || !unit.path.endsWith(end)) continue;
      const equals = unit.path.slice(prefix.length, unit.path.length - end.length);
      if (candidates.push({ unit, when: [{ position, name, equals }], isUnprefixed }) === MAX_INPUT_SELECTED_FILES)
        break;
    }
    if (candidates.length) return candidates;
  }
  return [];
}

/** Returns the files that PHP's `include` may run for the path `from`, resolved against `directories`. */
export function findIncludeCandidates(
  state: InterpreterState,
  from: AbstractValue,
  directories: string[],
): IncludeCandidate[] {
  const selectedByInput = findFilesSelectedByInput(state, from, directories);
  const texts = from.alternatives ?? (selectedByInput.length ? [] : [{ text: from.text ?? '', when: [] }]);
  const selectedByLiteral = texts
    .flatMap(({ text, when }) => findMatchingFiles(state, text, directories).map((unit) => ({ unit, when })))
    .slice(0, MAX_ALTERNATIVES);
  return [
    ...selectedByLiteral,
    ...selectedByInput.filter(({ unit }) => !selectedByLiteral.some((candidate) => candidate.unit === unit)),
  ];
}
