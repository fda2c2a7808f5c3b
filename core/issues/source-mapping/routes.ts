import type { SourceRoute } from '../../../contracts/source.ts';
import { stripSelector } from '../../../http/endpoint-key.ts';
import { createTemplateIndex, stripParameterNames } from '../../../http/path-template.ts';

export interface MethodAndPath {
  method: string;
  path: string;
}

/** Strips a trailing slash, on which frameworks differ, and `index.php`, which serves its directory. */
const normalizePath = (path: string) => stripSelector(path).replace(/\/(index\.php)?$/, '') || '/';

/** A proxy or a deployment may put this many segments before the paths that the code knows. */
const MAX_PREFIX_SEGMENTS = 3;

/** Finds the routes that serve a live endpoint, whatever each side calls its path parameters. */
export function createRouteIndex(routes: SourceRoute[]) {
  const templates = createTemplateIndex();
  const routesByKey = Map.groupBy(routes, ({ path }) => stripParameterNames(normalizePath(path)));
  for (const { path } of routes) templates.add(normalizePath(path));

  function findRoutesByPath(path: string): SourceRoute[] | undefined {
    const template = routesByKey.has(stripParameterNames(path)) ? path : templates.find(path);
    return template === undefined ? undefined : routesByKey.get(stripParameterNames(template));
  }

  return ({ method, path }: MethodAndPath): SourceRoute[] => {
    const segments = normalizePath(path).split('/');
    let candidates = findRoutesByPath(normalizePath(path));
    for (
      let prefixLength = 1;
      !candidates && prefixLength <= Math.min(MAX_PREFIX_SEGMENTS, segments.length - 2);
      prefixLength++
    ) {
      // Without its prefix, a path would fit any route that starts with a parameter.
      candidates = findRoutesByPath(`/${segments.slice(prefixLength + 1).join('/')}`)?.filter(
        (route) => !route.path.startsWith('/{'),
      );
    }
    const exact = candidates?.filter((route) => route.method === (method === 'HEAD' ? 'GET' : method)) ?? [];
    // A PHP file handles every method, whichever inputs its code reads.
    return exact.length ? exact : (candidates?.filter(({ framework }) => framework === 'PHP') ?? []);
  };
}
