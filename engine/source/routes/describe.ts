import type { SourceRoute, TaintSource } from '../../../contracts/source.ts';
import { getPathParameterNames } from '../../../http/path-template.ts';
import { getInputKey, type Taint } from '../interpreter/values.ts';
import { getSourceLocation } from '../program/program.ts';
import type { EntryPoint } from './index.ts';

const MAX_TAINT_SOURCES = 200;

export function getInputPosition(
  { position, name }: Taint,
  { path, framework, parsesForms }: EntryPoint,
): Taint['position'] {
  // Next.js passes path parameters in the query object.
  if (framework === 'Next.js' && getPathParameterNames(path).includes(name ?? '')) return 'path';
  return position === 'json' && parsesForms ? 'form' : position;
}

function getTaintSources(entryPoint: EntryPoint): TaintSource[] {
  const sources = new Map<string, TaintSource>();
  const parents = new Set(
    entryPoint.trace.inputReads.flatMap(({ taint }) =>
      taint.position === 'json' ? (taint.name?.replace(/\.?[^.]*$/, '') ?? []) : [],
    ),
  );
  for (const { taint, when } of entryPoint.trace.inputReads) {
    const { name, readSite } = taint;
    const key = JSON.stringify([taint.position, name, readSite.unit.path, when]);
    if (!name || parents.has(name) || sources.has(key) || sources.size >= MAX_TAINT_SOURCES) continue;
    sources.set(key, {
      position: getInputPosition(taint, entryPoint),
      name,
      place: getSourceLocation(readSite.unit, readSite.node),
      when,
      comparedValues: entryPoint.trace.comparedValues.get(getInputKey(taint))?.values().toArray(),
    });
  }
  return [...sources.values()];
}

/** Returns `targets` and every file that imports one of them, directly or indirectly. */
function findTransitiveImporters(targets: string[], imports: Map<string, Set<string>>): Set<string> {
  const edges = [...imports].flatMap(([from, importedFiles]) => [...importedFiles].map((to) => ({ from, to })));
  const importers = Map.groupBy(edges, ({ to }) => to);
  const files = new Set(targets);
  for (const file of files) for (const { from } of importers.get(file) ?? []) files.add(from);
  return files;
}

/**
 * Returns the routes, each with the files that it depends on. A file that registers handlers from other files imports
 * them all, so a route depends on that file and its other imports, but not on the handlers of sibling routes.
 */
export function describeRoutes(entryPoints: EntryPoint[], imports: Map<string, Set<string>>): SourceRoute[] {
  const registrationFiles = new Set(
    entryPoints.flatMap(({ wiring, unit }) => wiring.filter((file) => file !== unit.path)),
  );
  const handlerImporters = findTransitiveImporters(
    entryPoints.filter(({ methods }) => methods.length).map(({ unit }) => unit.path),
    imports,
  );
  const sharedImports = new Map(
    [...registrationFiles].map((registrationFile) => [
      registrationFile,
      [...(imports.get(registrationFile) ?? [])].filter((file) => !handlerImporters.has(file)),
    ]),
  );

  const routes = new Map<string, SourceRoute>();
  for (const entryPoint of entryPoints) {
    const { path, framework, unit, node, trace } = entryPoint;
    const usedFiles = [...new Set([unit.path, ...trace.files, ...entryPoint.wiring])];
    const wiring = usedFiles.filter((file) => registrationFiles.has(file));
    const files = [...new Set(usedFiles.flatMap((file) => sharedImports.get(file) ?? file))];
    const route = {
      path,
      framework,
      place: getSourceLocation(unit, node),
      inputs: getTaintSources(entryPoint),
      files,
      wiring,
    };
    for (const method of entryPoint.methods)
      routes.set(JSON.stringify([method, path, route.place]), { method, ...route });
  }
  return [...routes.values()];
}
