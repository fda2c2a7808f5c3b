import type { Proof } from '../../../contracts/proof.ts';
import type {
  InputCondition,
  SourceFinding,
  SourceLocation,
  SourceRoute,
  TaintPath,
} from '../../../contracts/source.ts';
import type { InputRef } from '../../../contracts/surface.ts';
import { stripSelector } from '../../../http/endpoint-key.ts';
import { getPathParameterNames } from '../../../http/path-template.ts';
import { listSentValues } from '../../../http/source-variants.ts';
import type { StoredAnalysis } from './analyses.ts';
import { createRouteIndex, type MethodAndPath } from './routes.ts';

export const isBodyPosition = (position: string) => ['form', 'json', 'multipart'].includes(position);

/**
 * Returns whether a live endpoint's input is the one that the code reads. Path parameters are compared by their index
 * from the end.
 */
export function matchesSourceInput(
  path: string,
  liveInput: InputRef,
  { route, input }: Pick<TaintPath, 'route' | 'input'>,
): boolean {
  if (!input || (liveInput.position === 'path') !== (input.position === 'path')) return false;
  const getIndexFromEnd = (template: string, name: string) => getPathParameterNames(template).reverse().indexOf(name);
  if (liveInput.position === 'path' && route)
    return getIndexFromEnd(path, liveInput.name) === getIndexFromEnd(route.path, input.name);
  const [sentName, readName] = [liveInput.name.toLowerCase(), input.name.toLowerCase()];
  return sentName === readName || sentName.startsWith(`${readName}.`) || sentName.startsWith(`${readName}[`);
}

/** Returns a function that lists the data flows which start at the given routes. */
export function createFlowIndex(findings: SourceFinding[]) {
  const taintPaths = findings.flatMap((finding) => finding.reaches.map((taintPath) => ({ finding, taintPath })));
  const byRoute = Map.groupBy(taintPaths, ({ taintPath: { route } }) => (route ? `${route.method} ${route.path}` : ''));
  return (routes: SourceRoute[], fallBackToUnrouted = false) =>
    routes.length === 0 && fallBackToUnrouted
      ? (byRoute.get('') ?? [])
      : [...new Set(routes.map(({ method, path }) => `${method} ${path}`))].flatMap((key) => byRoute.get(key) ?? []);
}

/** The source rules that can cause each live vulnerability class, in addition to the rule with the same id. */
const RELATED_RULES: Record<string, string[]> = {
  'file-inclusion': ['path-traversal'],
  'expression-injection': ['code-injection', 'template-injection'],
  'template-injection': ['code-injection'],
  'header-injection': ['open-redirect'],
};

const MAX_SPAN_LINES = 15;

/**
 * Merges locations that are a few lines apart, because either branch may be the one that ran. Otherwise returns `a`.
 */
function mergeLocations(a: SourceLocation, b: SourceLocation): SourceLocation {
  const merged = {
    file: a.file,
    startLine: Math.min(a.startLine, b.startLine),
    endLine: Math.max(a.endLine, b.endLine),
  };
  return a.file === b.file && merged.endLine - merged.startLine < MAX_SPAN_LINES ? merged : a;
}

export interface LiveFinding {
  flawClass: string;
  endpoint: MethodAndPath | null;
  input: InputRef | null;
  proof?: Pick<Proof, 'steps'> | null;
}

export interface SourceMatch {
  location: SourceLocation;
  /** What matched: the vulnerable line (`flow`), the line that reads the input, or only the handler. */
  precision: 'flow' | 'input' | 'handler';
  flow?: SourceFinding;
}

/** Whether the run's requests met a condition. Undefined when that is not known. */
export type ConditionEvaluator = (condition: InputCondition) => boolean | undefined;

/**
 * Evaluates whether a proof's requests sent the parameter value that a condition requires; `undefined` if they did not
 * send the parameter.
 */
function createProofConditionEvaluator(steps: Proof['steps']): ConditionEvaluator {
  return ({ position, name, equals }) => {
    const values = steps.flatMap((step) => listSentValues(step, { position, name }));
    // The code may fold the letter case first.
    return values.length ? values.some((value) => value.toLowerCase() === equals.toLowerCase()) : undefined;
  };
}

/** Returns a function that finds the source location of a vulnerability that was proven live. */
export function createSourceLocator({ routes, findings }: StoredAnalysis['result']) {
  const findRoutes = createRouteIndex(routes);
  const findFlows = createFlowIndex(findings);

  return (
    { flawClass, endpoint, input, proof }: LiveFinding,
    evaluateCookie?: ConditionEvaluator,
  ): SourceMatch | undefined => {
    if (!endpoint) return undefined;
    const matchingRoutes = findRoutes(endpoint);
    const evaluateParameter = createProofConditionEvaluator(proof?.steps ?? []);
    const evaluateCondition: ConditionEvaluator = (condition) =>
      evaluateParameter(condition) ?? evaluateCookie?.(condition);

    /** Prefers a matching input name, then the branch that the requests took, then a matching input position. */
    function scoreTaintPath(taintPath: TaintPath, isEndpointFile = false): number {
      const isNameMatch = input && matchesSourceInput((endpoint as MethodAndPath).path, input, taintPath);
      if (!input || (!isNameMatch && (taintPath.input || !(taintPath.route || isEndpointFile))))
        return Number.NEGATIVE_INFINITY;
      const conditionResults = taintPath.when.map(evaluateCondition);
      if (conditionResults.includes(false)) return Number.NEGATIVE_INFINITY;
      const position = taintPath.input?.position ?? '';
      const branchScore = conditionResults.includes(true) ? 8 : 0;
      return (
        branchScore +
        (isNameMatch ? 16 : 0) +
        (position === input.position || (isBodyPosition(position) && isBodyPosition(input.position)) ? 4 : 0)
      );
    }
    /** Ties keep the order of the analysis, which sorts by likelihood of execution. */
    const rankByPoints = <Option extends { points: number }>(options: Option[]) =>
      options.filter(({ points }) => Number.isFinite(points)).sort((a, b) => b.points - a.points);

    // A data flow ends at the database, so stored XSS is located where the input is read and stored.
    const isStored = flawClass === 'stored-xss';
    const rules = isStored ? ['sql-injection'] : [flawClass, ...(RELATED_RULES[flawClass] ?? [])];
    // For a static page, the URL path is also the file path.
    const endpointPath = stripSelector(endpoint.path).replace(/\/$/, '/index.html');
    const [flow, ...others] = rankByPoints(
      findFlows(matchingRoutes, true)
        .filter(({ finding }) => rules.includes(finding.rule))
        .map(({ finding, taintPath }) => {
          const isEndpointFile =
            `/${finding.place.file}`.endsWith(endpointPath) || finding.place.file === matchingRoutes[0]?.place.file;
          return {
            finding,
            points:
              scoreTaintPath(taintPath, isEndpointFile) +
              (finding.mitigated ? 0 : 2) +
              (isEndpointFile && flawClass === 'dom-xss' ? 1 : 0),
          };
        }),
    );
    const [inputRead] = rankByPoints(
      matchingRoutes.flatMap((route) =>
        route.inputs.map((source) => ({
          location: source.place,
          points: scoreTaintPath({ route, input: source, when: source.when }),
        })),
      ),
    );
    if (flow && isStored)
      return {
        location: mergeLocations(flow.finding.place, inputRead?.location ?? flow.finding.place),
        precision: 'input',
      };
    if (flow) {
      const tied = others.flatMap(({ points, finding }) => (points === flow.points ? finding.place : []));
      return { location: tied.reduce(mergeLocations, flow.finding.place), precision: 'flow', flow: flow.finding };
    }
    if (inputRead) return { location: inputRead.location, precision: 'input' };
    return matchingRoutes[0] && { location: matchingRoutes[0].place, precision: 'handler' };
  };
}

/** Counts how often a run's requests send each cookie value that the code branches on. Other cookies are not stored. */
export function createCookieTracker({ routes, findings }: StoredAnalysis['result']) {
  const conditions = [...routes.flatMap(({ inputs }) => inputs), ...findings.flatMap(({ reaches }) => reaches)].flatMap(
    ({ when }) => when,
  );
  const trackedCookies = new Set(
    conditions.flatMap(({ position, name, equals }) => (position === 'cookie' ? `${name}=${equals}` : [])),
  );
  const counts = new Map<string, number>();
  const evaluateCondition: ConditionEvaluator = ({ position, name, equals }) => {
    const sentCookies = [...counts].filter(([pair]) => position === 'cookie' && pair.startsWith(`${name}=`));
    return sentCookies.length ? sentCookies.sort((a, b) => b[1] - a[1])[0]?.[0] === `${name}=${equals}` : undefined;
  };
  return {
    evaluateCondition,
    recordRequestHeaders(headers: [string, string][]) {
      for (const [name, value] of trackedCookies.size ? headers : []) {
        if (name.toLowerCase() !== 'cookie') continue;
        for (const pair of value.split(/;\s*/))
          if (trackedCookies.has(pair)) counts.set(pair, (counts.get(pair) ?? 0) + 1);
      }
    },
  };
}
