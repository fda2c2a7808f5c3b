import type { Input, RequestTemplate } from '../../../contracts/surface.ts';
import { getPathParameterNames } from '../../../http/path-template.ts';
import {
  combineTemplates,
  computeInputOverlap,
  MAX_TEMPLATES,
  splitTemplates,
} from '../../../http/request-template.ts';

/** Two templates that share this part of their inputs are versions of one request. */
const MIN_OVERLAP = 0.5;

const getInputKey = ({ position, name }: Input) => `${position}:${name}`;

/**
 * Returns the templates of `newer`, each with the inputs that only its version in `older` has, and the templates that
 * only `older` has. Path parameters that `path` no longer contains are dropped.
 */
function mergeObservedTemplates(olderTemplates: RequestTemplate[], newerTemplates: RequestTemplate[], path: string) {
  const newerKeys = new Set(newerTemplates.flatMap(({ inputs }) => inputs.map(getInputKey)));
  const isRetained = (input: Input) =>
    !newerKeys.has(getInputKey(input)) && (input.position !== 'path' || path.includes(`{${input.name}}`));
  const isLaterStep = ({ prerequisites = [] }: RequestTemplate) => prerequisites.some(({ method }) => method !== 'GET');
  const isOnlyTemplate =
    olderTemplates.length === 1 && newerTemplates.length === 1 && !newerTemplates.some(isLaterStep);

  const unmatched = new Set(newerTemplates);
  const merged = olderTemplates.flatMap((template) => {
    const getOverlap = (candidate: RequestTemplate) => computeInputOverlap(template.inputs, candidate.inputs);
    const [match] = [...unmatched].sort((a, b) => getOverlap(b) - getOverlap(a));
    if (!match || (!isOnlyTemplate && getOverlap(match) < MIN_OVERLAP)) {
      const wasSplit = newerTemplates.length > 1 && !template.inputs.some(isRetained);
      return wasSplit ? [] : [template];
    }
    unmatched.delete(match);
    return [{ ...template, ...match, inputs: [...match.inputs, ...template.inputs.filter(isRetained)] }];
  });
  return [...merged, ...unmatched];
}

/** A registered template replaces only an earlier one with the same inputs. */
function mergeRegisteredTemplates(templates: RequestTemplate[]): RequestTemplate[] {
  const getKey = ({ inputs }: RequestTemplate) => inputs.map(getInputKey).sort().join();
  const isLatest = (template: RequestTemplate) =>
    templates.findLast((other) => getKey(other) === getKey(template)) === template;
  return templates.filter(isLatest).slice(-MAX_TEMPLATES);
}

/** Renames the path parameters of a registered template, since a new report of its endpoint may name them otherwise. */
function renamePathInputs(template: RequestTemplate, path: string): RequestTemplate {
  const names = getPathParameterNames(path);
  const inputs = template.inputs.map((input) =>
    input.position === 'path' ? { ...input, name: names.shift() ?? input.name } : input,
  );
  return { ...template, inputs };
}

/** Merges the templates of two reports of the endpoint at `path`. The registered ones come last, and keep their values. */
export function mergeRequestTemplates(older: RequestTemplate, newer: RequestTemplate, path: string): RequestTemplate {
  const listObserved = (template: RequestTemplate) => splitTemplates(template).filter(({ registered }) => !registered);
  const registeredTemplates = [older, newer]
    .flatMap(splitTemplates)
    .flatMap((template) => (template.registered ? renamePathInputs(template, path) : []));
  const templates = [
    ...mergeObservedTemplates(listObserved(older), listObserved(newer), path),
    ...mergeRegisteredTemplates(registeredTemplates),
  ];
  return { ...combineTemplates(templates), ...(older.overwrites && { overwrites: true }) };
}
