import type { SourceLocation, SourceRoute, TaintPath, TaintSource } from '../../../contracts/source.ts';
import type { EndpointSpec, RequestTemplate } from '../../../contracts/surface.ts';
import { getPathParameterNames } from '../../../http/path-template.ts';
import { listAllInputs } from '../../../http/request-template.ts';
import type { App } from '../../inventory/apps/model.ts';
import { queryAppEndpoints, saveEndpoints } from '../../inventory/endpoints/app-endpoints.ts';
import type { Endpoint } from '../../inventory/endpoints/model.ts';
import type { Db } from '../../platform/db/connect.ts';
import type { StoredAnalysis } from './analyses.ts';
import { createFlowIndex, isBodyPosition, matchesSourceInput } from './locate.ts';
import { createRouteIndex } from './routes.ts';
import {
  buildSampleInput,
  buildSourceVariants,
  canSendInput,
  createInputSelector,
  isCredentialInput,
  MAX_INPUTS,
  UNSAFE_ACTION_PATTERN,
} from './variants.ts';

/** False for a route that is written as a pattern, which has no single URL. */
const isConcretePath = (path: string) => /^\/[^\s\p{Cc}?#\\^$|]{0,2000}$/u.test(path);

/** Returns the endpoint's template with each input that a data flow starts from or requires. */
function addFlowInputs({ method, recipe: requestTemplate }: EndpointSpec, taintPaths: TaintPath[]): RequestTemplate {
  const inputs = [...requestTemplate.inputs];
  const bodyPosition = inputs.find(({ position }) => isBodyPosition(position))?.position;
  for (const taintPath of taintPaths) {
    const requiredInputs = taintPath.when.flatMap((condition) =>
      condition.position === 'cookie' || UNSAFE_ACTION_PATTERN.test(condition.equals)
        ? []
        : buildSampleInput(condition, condition.equals),
    );
    // The endpoint may take another branch, such as another page of a file that includes its pages by name.
    const hasConflictingValue = requiredInputs.some((requiredInput) =>
      requestTemplate.inputs.some(({ name, value }) => name === requiredInput.name && value !== requiredInput.value),
    );
    for (const input of taintPath.input && !hasConflictingValue
      ? [buildSampleInput(taintPath.input), ...requiredInputs]
      : []) {
      if (
        !canSendInput(method, input) ||
        ((input.position === 'header' || input.position === 'cookie') && isCredentialInput(input)) ||
        inputs.some(({ name }) => name === input.name) ||
        inputs.length >= MAX_INPUTS
      )
        continue;
      inputs.push(isBodyPosition(input.position) ? { ...input, position: bodyPosition ?? input.position } : input);
    }
  }
  return { ...requestTemplate, inputs };
}

/** Returns the endpoint's template with the inputs that its handler reads, and with taint hints for the checks to run. */
export function addSourceInputs(
  endpoint: EndpointSpec,
  reads: TaintSource[],
  flows: { rule: string; taintPath: TaintPath }[],
): RequestTemplate {
  const taintPaths = flows.map(({ taintPath }) => taintPath);
  const recipe = addFlowInputs(endpoint, taintPaths);
  const variants = buildSourceVariants({ ...endpoint, recipe }, reads, taintPaths);
  const inputs = [...listAllInputs(recipe), ...variants.flat()];
  const taintHints = new Map<string, NonNullable<RequestTemplate['suspects']>[number]>();
  for (const { rule, taintPath } of flows) {
    const taintedInput = inputs.find((input) => matchesSourceInput(endpoint.path, input, taintPath));
    if (taintedInput) taintHints.set(`${rule} ${taintedInput.name}`, { checkId: rule, name: taintedInput.name });
  }
  return {
    ...recipe,
    suspects: taintHints.size ? [...taintHints.values()] : undefined,
    sourceVariants: variants.length ? variants : undefined,
  };
}

function toEndpointSpec({ method, path, framework, inputs, place }: SourceRoute): EndpointSpec {
  // Inputs that a PHP page's shared includes read, such as a theme or a language, do not belong to the page.
  const pageInputs = inputs.filter((input) => framework !== 'PHP' || input.place.file === place.file);
  const sendableInputs = pageInputs.filter(
    (input) => canSendInput(method, input) && input.position !== 'header' && input.position !== 'cookie',
  );
  const distinct = [...new Map(sendableInputs.map((input) => [input.name, buildSampleInput(input)])).values()].slice(
    0,
    MAX_INPUTS,
  );
  return {
    origin: '',
    method,
    path,
    type: framework === 'PHP' ? 'web-endpoint' : 'api-endpoint',
    description: `${framework} route in ${place.file}`,
    authRequired: null,
    recipe: {
      inputs: [...getPathParameterNames(path).map((name) => buildSampleInput({ position: 'path', name })), ...distinct],
    },
  };
}

/** Adds an endpoint for each source route that no endpoint of the app covers yet. */
export async function addSourceRoutes(db: Db, app: App, { result: { routes } }: StoredAnalysis): Promise<void> {
  const findRoutes = createRouteIndex(routes);
  // A literal path that only matches a route's parameter, such as /users/me, does not cover that route.
  const findCoveredRoutes = (endpoint: Endpoint) =>
    findRoutes(endpoint).filter(
      ({ method, path }) =>
        method === endpoint.method && getPathParameterNames(path).length <= getPathParameterNames(endpoint.path).length,
    );
  const coveredRoutes = new Set(
    (await queryAppEndpoints(db, app)).flatMap(findCoveredRoutes).map(({ method, path }) => `${method} ${path}`),
  );
  await saveEndpoints(
    db,
    app,
    '',
    routes
      .filter(({ method, path }) => isConcretePath(path) && !coveredRoutes.has(`${method} ${path}`))
      .map(toEndpointSpec),
  );
}

/** Sets each endpoint's handler location, and adds the inputs and taint hints from its data flows. */
export async function mapEndpointsToSource(db: Db, app: App, { result }: StoredAnalysis): Promise<void> {
  const findRoutes = createRouteIndex(result.routes);
  const findFlows = createFlowIndex(result.findings);
  const selectInputs = createInputSelector(result.routes);
  await db.transaction(async (trx) => {
    await app.$query(trx).forNoKeyUpdate();
    const rows = (await queryAppEndpoints(trx, app)).flatMap((endpoint) => {
      const routes = findRoutes(endpoint);
      const flows = findFlows(routes).flatMap(({ finding, taintPath }) =>
        finding.mitigated ? [] : { rule: finding.rule, taintPath },
      );
      const templateJson = JSON.stringify(
        addSourceInputs({ ...endpoint.toSpec(''), recipe: endpoint.recipe }, routes.flatMap(selectInputs), flows),
      );
      const { location, startLineNumber, endLineNumber } = endpoint;
      const sourceLocation: Partial<Record<keyof SourceLocation, string | number | null>> = endpoint.hasManualLocation
        ? { file: location, startLine: startLineNumber, endLine: endLineNumber }
        : (routes[0]?.place ?? {});
      const isUnchanged =
        JSON.stringify([location, startLineNumber, endLineNumber]) ===
          JSON.stringify([sourceLocation.file, sourceLocation.startLine, sourceLocation.endLine]) &&
        templateJson === JSON.stringify(endpoint.recipe);
      return isUnchanged ? [] : { id: endpoint.id, ...sourceLocation, recipe: templateJson };
    });
    const getColumnValues = (key: keyof (typeof rows)[number]) => rows.map((row) => row[key] ?? null) as string[];
    await trx.raw(
      `update endpoints set location = new.file, start_line_number = new.first, end_line_number = new.last, recipe = new.recipe::json
       from unnest(?::uuid[], ?::text[], ?::int[], ?::int[], ?::text[]) as new (id, file, first, last, recipe)
       where endpoints.id = new.id and endpoints.application_id = ?`,
      [
        getColumnValues('id'),
        getColumnValues('file'),
        getColumnValues('startLine'),
        getColumnValues('endLine'),
        getColumnValues('recipe'),
        app.id,
      ],
    );
  });
}
