import { type DiscoveryState, INITIAL_DISCOVERY_STATE } from '../../contracts/discovery-state.ts';
import type { DiscoveryResult, EngineApi, EngineSetup, HostApi } from '../../contracts/engine.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { isWebSocketEndpoint } from '../../http/websocket.ts';
import type { AuthenticatingClient } from '../auth/authenticating-client.ts';
import type { Browser } from '../client/browser/index.ts';
import { type HttpRequest, RequestNotSentError } from '../client/client.ts';
import { inferBodyInputs } from './body-inference.ts';
import type { CrawlRequestSource, DiscoveryContext } from './context.ts';
import { createCoverageGapCollector } from './coverage-gaps.ts';
import { type Crawler, computeVisitId, createCrawler } from './crawler.ts';
import { buildNextState } from './discovery-state.ts';
import { addPageValues } from './dynamic-values.ts';
import { createEndpointCaller } from './endpoint-caller.ts';
import { consolidateEndpoints } from './endpoint-consolidation.ts';
import {
  createEndpointRegistry,
  type DiscoveredEndpoint,
  formatDiscoveredEndpoint,
  type ResponseOutcome,
} from './endpoint-registry.ts';
import { toEndpointSpecs } from './endpoint-specs.ts';
import { createFrontier } from './frontier.ts';
import { createObjectStore } from './object-store.ts';
import { createPathTemplateResolver } from './path-template-resolver.ts';
import { createWebSocketRecorder } from './websocket-recorder.ts';
import { enqueueWellKnownUrls } from './well-known-urls.ts';

/** Each round can learn the values for one more level of nesting. */
const CALL_ROUNDS = 5;
const RENDER_DELAY_FRACTION = 0.4;
const REPORT_INTERVAL_MS = 3000;
const REPORT_BATCH_SIZE = 200;

interface Dependencies {
  client: AuthenticatingClient;
  browser: Pick<Browser, 'withPage'>;
  host: Pick<HostApi, 'endpoints' | 'log'>;
  setup: EngineSetup;
}

function createContext(
  { client, browser, setup }: Dependencies,
  budgetMs: number,
  previousState: DiscoveryState,
): DiscoveryContext {
  const gaps = createCoverageGapCollector();
  const objectStore = createObjectStore(client.roles);
  const pathTemplates = createPathTemplateResolver(
    client.roles.flatMap(({ username }) => username ?? []),
    objectStore.isKnownIdentifier,
  );
  // A page that still has to be rendered is fetched again at once.
  const frontierIds = new Set(previousState.frontier.map(({ roleName, url }) => computeVisitId(roleName, url)));
  const finishedIds = previousState.finishedJobs.filter((id) => !frontierIds.has(id));
  const frontier = createFrontier(budgetMs, finishedIds, ({ item }, error) => {
    // A link denied as an unsafe or disallowed action stays in the registry, and the run lists it as not tested.
    if (error instanceof RequestNotSentError && !error.incomplete) return;
    if (error instanceof RequestNotSentError && error.code === 'sign-in')
      gaps.add('Pages behind the sign-in', error.gapCode, error.message);
    else if (item)
      gaps.add(
        item,
        error instanceof RequestNotSentError ? error.gapCode : 'error',
        error.message.split('\n')[0] ?? '',
      );
  });
  const sendOnce = async (
    request: HttpRequest,
    { roleName, speculative }: Pick<CrawlRequestSource, 'roleName' | 'speculative'>,
  ) => {
    if (frontier.isExpired()) throw new RequestNotSentError('budget', 'The time for discovery is up', true);
    return client.send(request, { role: roleName || null, purpose: 'discover', speculative });
  };
  return {
    client,
    browser,
    setup,
    frontier,
    gaps,
    pathTemplates,
    activeRoles: [],
    previousState,
    scriptDigests: new Map(),
    endpointRegistry: createEndpointRegistry(pathTemplates),
    objectStore,
    webSockets: createWebSocketRecorder({ client, gaps, frontier }),
    async send(request, requestSource) {
      const response = await sendOnce(request, requestSource);
      // Retries once after 429 or 503, because the gateway has backed off by now.
      return response.status !== 429 && response.status !== 503 ? response : sendOnce(request, requestSource);
    },
  };
}

/** Repeats one request anonymously for each endpoint that only authenticated roles have requested. */
function enqueueAnonymousRequests({ endpointRegistry, frontier, send }: DiscoveryContext, crawler: Crawler) {
  const requestSource = { roleName: '', reachedByRole: false };
  for (const endpoint of endpointRegistry.endpoints.values()) {
    const { successfulRequest, outcomes } = endpoint;
    if (!successfulRequest || outcomes.has('')) continue;
    const run = async () =>
      void (await crawler.recordResponse(
        endpoint,
        successfulRequest,
        await send(successfulRequest, requestSource),
        requestSource,
      ));
    frontier.add({ item: formatDiscoveredEndpoint(endpoint), run });
  }
}

const isDenied = (outcome?: ResponseOutcome) => outcome === 'unauthenticated' || outcome === 'forbidden';

/**
 * Records a coverage gap for a role that was denied every endpoint that an anonymous user is denied. Otherwise an
 * invalid token would look like an application with few pages.
 */
function recordRejectedRoles({ endpointRegistry, activeRoles, gaps, setup }: DiscoveryContext) {
  const protectedEndpoints = [...endpointRegistry.endpoints.values()].filter(({ outcomes }) =>
    isDenied(outcomes.get('')),
  );
  for (const { role, type } of setup.credentials) {
    const outcomes = protectedEndpoints.flatMap((endpoint) => endpoint.outcomes.get(role) ?? []);
    // A password role's sign-in has already shown that its session works.
    if (type !== 'password' && activeRoles.includes(role) && outcomes.length > 0 && outcomes.every(isDenied))
      gaps.add(
        'Pages behind the sign-in',
        'sign-in-failed',
        `Every page that needs a sign-in refused the role ${role}`,
      );
  }
}

/** Crawls the application as each role and anonymously, and reports its endpoints to the host. */
export async function discoverEndpoints(
  dependencies: Dependencies,
  { known, schemaUrls, budgetMs, state }: Parameters<EngineApi['discover']>[0],
): Promise<DiscoveryResult> {
  const { client, host, setup } = dependencies;
  const context = createContext(dependencies, budgetMs, state ?? INITIAL_DISCOVERY_STATE);
  const { frontier, endpointRegistry, pathTemplates, gaps, activeRoles } = context;
  const crawler = createCrawler(context);
  const caller = createEndpointCaller(context, crawler);
  for (const endpoint of known)
    if (client.getScope(endpoint.origin) === 'verified' && !isWebSocketEndpoint(endpoint))
      endpointRegistry.declare(endpoint);

  const reportEndpoints = async (endpoints: EndpointSpec[]) => {
    for (let offset = 0; offset < endpoints.length; offset += REPORT_BATCH_SIZE)
      await host.endpoints(endpoints.slice(offset, offset + REPORT_BATCH_SIZE));
  };
  // A reported endpoint cannot be withdrawn, so only those that cannot be merged into another are reported early.
  const reported = new Set<DiscoveredEndpoint>();
  const isFinal = (endpoint: DiscoveredEndpoint) =>
    endpoint.source === 'declared' ||
    (endpoint.successfulRequest && !endpoint.variant && /\.\w+$/.test(endpoint.template));
  const timer = setInterval(() => {
    const unreported = [...endpointRegistry.endpoints.values()].filter(
      (endpoint) => !reported.has(endpoint) && isFinal(endpoint),
    );
    for (const endpoint of unreported) reported.add(endpoint);
    reportEndpoints(toEndpointSpecs(unreported, client)).catch(() => {});
  }, REPORT_INTERVAL_MS);

  async function signIn() {
    for (const { role, ok, reason = '' } of await client.signIn(known)) {
      if (ok) activeRoles.push(role);
      else gaps.add('Pages behind the sign-in', 'sign-in-failed', `The role ${role} could not sign in: ${reason}`);
    }
    activeRoles.push('');
  }
  function seedCrawl() {
    for (const { url, ...requestSource } of state?.frontier ?? [])
      if (activeRoles.includes(requestSource.roleName)) crawler.addLink(url, requestSource);
    enqueueWellKnownUrls(context, crawler, schemaUrls);
    const startUrls = [...setup.startUrls, ...setup.origins.map(({ origin }) => `${origin}/`)];
    for (const url of startUrls)
      for (const roleName of activeRoles) crawler.addLink(url, { roleName, reachedByRole: true });
    for (const roleName of activeRoles)
      for (const url of client.getLandingUrls(roleName)) crawler.addLink(url, { roleName, reachedByRole: true });
  }
  const runCallRound = () => {
    crawler.retryDeferred();
    caller.enqueueCalls();
  };
  const callSteps = [
    ...Array.from({ length: CALL_ROUNDS }, () => runCallRound),
    caller.enqueueExampleCalls,
    () => enqueueAnonymousRequests(context, crawler),
  ];
  /**
   * Browser rendering may use the whole time budget, so endpoints from schemas and scripts are called concurrently with
   * it.
   */
  async function crawlAndCall() {
    seedCrawl();
    // The choice of pages is best once all are known, but a site with endless links must not keep the browser idle.
    const renderTimer = setTimeout(crawler.renderer.start, Math.min(budgetMs * RENDER_DELAY_FRACTION, 2 ** 31 - 1));
    await frontier.drain(['requests']);
    clearTimeout(renderTimer);
    crawler.renderer.start();
    for (const step of callSteps) {
      if (!(await frontier.drain(['requests'])) || !frontier.isBusy('views')) return;
      step();
    }
  }
  const steps = [() => frontier.add({ item: 'The whole application', run: signIn }), crawlAndCall, ...callSteps];
  if (state?.finishedJobs.length) steps.push(frontier.releasePostponed, ...callSteps);
  for (const step of steps) {
    await step();
    if (!(await frontier.drain())) break;
  }
  clearInterval(timer);
  const timeoutReason = `Discovery's time (${Math.ceil(budgetMs / 1000)} s) ran out before this was read`;
  const timedOut = frontier.isExpired();
  const unfinishedJobs = [...frontier.close(), ...crawler.renderer.listPending()];
  const unfinishedItems = unfinishedJobs.map(({ item }) => item).filter(Boolean);
  for (const item of timedOut && unfinishedItems.length === 0 ? ['URLs named in schemas and scripts'] : unfinishedItems)
    gaps.add(item, 'deadline', timeoutReason);

  for (const endpoint of endpointRegistry.endpoints.values())
    inferBodyInputs(endpoint, context.objectStore, activeRoles);
  caller.assignObservedValues();
  recordRejectedRoles(context);
  const consolidated = consolidateEndpoints(endpointRegistry.endpoints.values(), pathTemplates, crawler.isUnvisited);
  addPageValues(consolidated, endpointRegistry.tokenSources);
  const protectedPages = new Set(
    consolidated
      .filter(({ outcomes }) => outcomes.get('') === 'unauthenticated')
      .map(({ origin, template }) => origin + template),
  );
  const isFormOnProtectedPage = ({ formPage, observedValues }: DiscoveredEndpoint) => {
    const page = formPage ? new URL(formPage) : undefined;
    return (
      !!page &&
      protectedPages.has(page.origin + pathTemplates.resolveTemplate(page.origin, page.pathname)) &&
      ![...observedValues.values()].some(({ visibleTo }) => visibleTo.has(''))
    );
  };
  await reportEndpoints(toEndpointSpecs(consolidated, client, isFormOnProtectedPage));
  await reportEndpoints(context.webSockets.finish());
  const nextState =
    state && buildNextState(context, crawler.renderer.listIdleViews(), timedOut ? unfinishedJobs : undefined);
  return { notTested: gaps.list(), ...(nextState && { state: nextState }) };
}
