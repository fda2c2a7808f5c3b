import type { EndpointSpec, RequestTemplate } from '../../contracts/surface.ts';
import { formatEndpointKey, getEndpointKey } from '../../http/endpoint-key.ts';
import { combineTemplates, MAX_TEMPLATES } from '../../http/request-template.ts';

/** Returns the smallest observed sets of names that together hold every name. The last one takes any overflow. */
function selectParameterSets(observedSets: string[][]): string[][] {
  const coveredNames = new Set<string>();
  const sets = observedSets
    .toSorted((a, b) => a.length - b.length || a.join().localeCompare(b.join()))
    .filter((names) => {
      const previousCount = coveredNames.size;
      for (const name of names) coveredNames.add(name);
      return coveredNames.size > previousCount;
    });
  return sets.length > MAX_TEMPLATES
    ? [...sets.slice(0, MAX_TEMPLATES - 1), sets.slice(MAX_TEMPLATES - 1).flat()]
    : sets;
}

/**
 * Splits a GET into one template for each observed set of query parameters, because `?a=1&b=1` may reach the branch of
 * `a` only. A parameter that is in no set goes to the first template.
 */
export function splitByParameterSets(spec: EndpointSpec, observedSets: string[][]): EndpointSpec[] {
  const { inputs, seenBy } = spec.recipe;
  const probedNames = new Set(
    inputs.flatMap(({ position, name, kind }) => (position === 'query' && !kind ? name : [])),
  );
  const sets = selectParameterSets(observedSets.map((names) => names.filter((name) => probedNames.has(name))));
  if (spec.method !== 'GET' || sets.length < 2) return [spec];
  const unobservedNames = probedNames.difference(new Set(sets.flat()));
  return sets.map((names, index) => {
    const isIncluded = (name: string) =>
      !probedNames.has(name) || names.includes(name) || (index === 0 && unobservedNames.has(name));
    const countNames = (values: Record<string, string>) => names.filter((name) => name in values).length;
    const recipe: RequestTemplate = {
      ...spec.recipe,
      inputs: inputs.filter(({ position, name }) => position !== 'query' || isIncluded(name)),
    };
    // The baseline takes each role's first values.
    const sortedValues = Object.entries(seenBy ?? {}).map(([role, values]) => [
      role,
      values.toSorted((a, b) => countNames(b) - countNames(a)),
    ]);
    return { ...spec, recipe: seenBy ? { ...recipe, seenBy: Object.fromEntries(sortedValues) } : recipe };
  });
}

/** Returns one endpoint for each key, with the templates of all `specs` that have that key. */
export function groupByEndpointKey(specs: EndpointSpec[]): EndpointSpec[] {
  const groups = Map.groupBy(specs, (spec) => formatEndpointKey(getEndpointKey(spec)));
  return [...groups.values()].map((group) => ({
    ...(group[0] as EndpointSpec),
    recipe: combineTemplates(group.map(({ recipe }) => recipe)),
  }));
}
