import { getPathParameterNames, matchTemplate, stripParameterNames } from '../../http/path-template.ts';
import type { DiscoveredEndpoint } from './endpoint-registry.ts';

const MAX_PATHS_PER_PREFIX = 20;
const MAX_VALUES_PER_NAME = 3;

type PathEndpoint = Pick<DiscoveredEndpoint, 'origin' | 'template'>;

/** The template up to each of its parameters.  */
const listPrefixes = ({ origin, template }: PathEndpoint) =>
  Array.from(template.matchAll(/\}/g), ({ index }) => origin + stripParameterNames(template.slice(0, index + 1)));

/**
 * Remembers the path values that the application accepted. `/repos/ann/tools/issues/3` shows that `ann/tools` exists for
 * every route below `/repos/{owner}/{repo}`, and that `3` is worth trying for its other `{index}` parameters.
 */
export function createConfirmedPaths() {
  const valuesByPrefix = new Map<string, Map<string, string[]>>();
  const valuesByName = new Map<string, Set<string>>();

  return {
    add(endpoint: PathEndpoint, path: string) {
      const entries = Object.entries(matchTemplate(endpoint.template, path) ?? {});
      const values = entries.map(([, value]) => value);
      for (const [index, prefix] of listPrefixes(endpoint).slice(0, values.length).entries()) {
        const paths = valuesByPrefix.getOrInsertComputed(prefix, () => new Map());
        const prefixValues = values.slice(0, index + 1);
        if (paths.size < MAX_PATHS_PER_PREFIX) paths.set(prefixValues.join('/'), prefixValues);
        const [name = '', value = ''] = entries[index] ?? [];
        // A generic name such as `id` says nothing about the kind of resource.
        if (!/^(id|uuid|slug|name|key)\d*$/i.test(name))
          valuesByName.getOrInsert([name, ...values.slice(0, index)].join('/'), new Set()).add(value);
      }
    },

    /** Whether `values` name a resource that another route has accepted. */
    has: (endpoint: PathEndpoint, values: Record<string, string>) =>
      !!valuesByPrefix.get(listPrefixes(endpoint).at(-1) ?? '')?.has(
        getPathParameterNames(endpoint.template)
          .map((name) => values[name])
          .join('/'),
      ),

    /**
     * Returns values for the longest confirmed prefix of the endpoint's path, and for each later parameter that another
     * route below the same prefix has too. The most complete ones come first.
     */
    listValues(endpoint: PathEndpoint): Record<string, string>[] {
      const names = getPathParameterNames(endpoint.template);
      const prefix = listPrefixes(endpoint).findLast((candidate) => valuesByPrefix.has(candidate)) ?? '';
      function completeValues(values: string[]): string[][] {
        const nextValues =
          values.length < names.length && valuesByName.get([names[values.length], ...values].join('/'));
        if (!nextValues) return [values];
        return [...nextValues.values().take(MAX_VALUES_PER_NAME)].flatMap((value) =>
          completeValues([...values, value]),
        );
      }
      return [...(valuesByPrefix.get(prefix)?.values() ?? [])]
        .flatMap(completeValues)
        .sort((a, b) => b.length - a.length)
        .map((values) => Object.fromEntries(values.map((value, index) => [names[index], value])));
    },
  };
}
