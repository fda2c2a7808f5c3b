import type { SourceAnalysis } from '../../../contracts/source.ts';
import { createRouteIndex, type MethodAndPath } from './routes.ts';

export interface AffectedEndpoints<Endpoint> {
  /** The endpoints whose code, or anything that it imports, changed. */
  endpoints: Endpoint[];
  /** Endpoints with no fully analysed route in the source, whose dependencies are therefore unknown. */
  unmapped: Endpoint[];
  /** Changed files that no endpoint depends on, such as deleted files, other languages, templates and settings. */
  unknownFiles: string[];
}

/** Returns every node that is reachable from `starts` along `edges`, including `starts`. */
function computeTransitiveClosure(starts: Iterable<string>, edges: Map<string, string[]>): Set<string> {
  const seen = new Set(starts);
  for (const file of seen) for (const next of edges.get(file) ?? []) seen.add(next);
  return seen;
}

/** Returns `files` and every file that imports one of them, directly or indirectly. */
export function findTransitiveImporters(files: Iterable<string>, imports: SourceAnalysis['imports']): Set<string> {
  const importers = new Map<string, string[]>();
  for (const [file, imported] of imports) {
    for (const target of imported) importers.get(target)?.push(file) ?? importers.set(target, [file]);
  }
  return computeTransitiveClosure(files, importers);
}

/** Which endpoints a change touches. The analysis must be of the commit under test. */
export function findAffectedEndpoints<Endpoint extends MethodAndPath>(
  { routes, imports, unfinished }: Pick<SourceAnalysis, 'routes' | 'imports' | 'unfinished'>,
  endpoints: Endpoint[],
  changedFiles: string[],
): AffectedEndpoints<Endpoint> {
  const changed = new Set(changedFiles);
  const affectedFiles = findTransitiveImporters(changed, imports);
  const unfinishedFiles = new Set(unfinished);
  const findRoutes = createRouteIndex(routes);

  const result: AffectedEndpoints<Endpoint> = { endpoints: [], unmapped: [], unknownFiles: [] };
  const handlerFiles = new Set<string>();
  const registrationFiles = new Set<string>();
  for (const endpoint of endpoints) {
    const matchingRoutes = findRoutes(endpoint);
    const files = matchingRoutes.flatMap((route) => route.files);
    const routeRegistrationFiles = matchingRoutes.flatMap((route) => route.wiring);
    for (const file of files) handlerFiles.add(file);
    for (const file of routeRegistrationFiles) registrationFiles.add(file);
    // A PHP page's includes are known only as far as its analysis got.
    const isUnknown = matchingRoutes.every(
      ({ framework, place }) => framework === 'PHP' && unfinishedFiles.has(place.file),
    );
    if (isUnknown) result.unmapped.push(endpoint);
    else if (
      files.some((file) => affectedFiles.has(file)) ||
      routeRegistrationFiles.some((file) => changed.has(file))
    ) {
      result.endpoints.push(endpoint);
    }
  }
  const reachableFiles = computeTransitiveClosure(handlerFiles, new Map(imports));
  result.unknownFiles = changedFiles.filter((file) => !reachableFiles.has(file) && !registrationFiles.has(file));
  return result;
}
