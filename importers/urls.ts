import { getPathParameterNames, getUnusedName, inferPathTemplate } from '../http/path-template.ts';
import type { ParsedOperation } from './collector.ts';
import { createFieldInputs } from './inputs.ts';

/** The template of a real path and its query, with their values as inputs. The path may already have `{names}`. */
export function parameterizePath(
  path: string,
  query: Iterable<[string, unknown]>,
): Pick<ParsedOperation, 'path' | 'inputs'> {
  const usedNames = getPathParameterNames(path);
  const ids: [string, string][] = [];
  const segments = path.split('/').map((segment) => {
    const { template, values } = segment.includes('{') ? { template: segment, values: {} } : inferPathTemplate(segment);
    const [value] = Object.values<string>(values);
    if (value === undefined) return segment;
    const name = getUnusedName('id', usedNames);
    usedNames.push(name);
    ids.push([name, value]);
    return template.replace(/\{\w+\}/, `{${name}}`);
  });
  return {
    path: segments.join('/'),
    inputs: [...createFieldInputs('path', ids), ...createFieldInputs('query', query)],
  };
}

/** Returns the host of `origin` if it is in `hosts`, otherwise the most frequent of `hosts`. */
export function selectMainHost(hosts: string[], origin: string): string {
  const { host } = new URL(origin);
  if (hosts.includes(host)) return host;
  const groups = [...Map.groupBy(hosts, (candidate) => candidate).values()];
  return groups.sort((a, b) => b.length - a.length)[0]?.[0] ?? host;
}
