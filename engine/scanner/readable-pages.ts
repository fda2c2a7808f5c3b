import type { EndpointSpec } from '../../contracts/surface.ts';
import { classifyEndpoint } from '../../policy/classify-endpoint.ts';
import { isReadEndpoint } from '../analysis/access-control.ts';
import type { OriginContext } from './origin-context.ts';

export const CREATION_PATTERN = /(?<![a-z])(?:new|add|create)(?![a-z])/i;

/** Returns the run's set of GET endpoints that store a record each time they are requested. */
export const getAllocatingPaths = ({ origin, memoizePerRun }: OriginContext) =>
  memoizePerRun(`allocating paths ${origin}`, async () => new Set<string>());

/** Returns the origin's endpoints that the test of another endpoint can request with no side effect or prerequisite. */
export async function listReadablePages(originContext: OriginContext): Promise<EndpointSpec[]> {
  const { surface, origin, memoizePerRun } = originContext;
  const readEndpoints = await memoizePerRun(`readable pages ${origin}`, async () =>
    surface
      .filter((page) => page.origin === origin && page.type !== 'asset' && isReadEndpoint(page))
      // A blank editor may store a draft each time it is opened.
      .filter(
        ({ path, recipe }) =>
          !CREATION_PATTERN.test(path) && !recipe.inputs.some(({ kind }) => kind === 'anti-forgery'),
      )
      .filter((page) => classifyEndpoint(page).effect === 'read'),
  );
  const allocatingPaths = await getAllocatingPaths(originContext);
  return readEndpoints.filter(({ path }) => !allocatingPaths.has(path));
}
