import type { DiscoveryState } from '../../contracts/discovery-state.ts';
import type { ParsedPage } from '../../http/html-parser.ts';
import { inferPathTemplate } from '../../http/path-template.ts';
import { MAX_CONCURRENT_PAGES } from '../client/browser/index.ts';
import type { CrawlRequestSource, DiscoveryContext } from './context.ts';
import { type CrawlJob, computeDigest } from './frontier.ts';
import { getRenderingMode, listLayoutFeatures } from './page-layout.ts';
import { createRenderPlanner, type View } from './render-planner.ts';
import { type CrawlerCallbacks, createViewExplorer } from './view-explorer.ts';

/** Per role: the maximum number of views of one single-page app. */
const MAX_VIEWS = 100;
/** A tab that has loaded a site's scripts renders its next page faster, but must close within its lifetime. */
const TAB_REUSE_MS = 30_000;
/** What a view reveals also depends on data, so an unchanged one is rendered again after a week. */
const IDLE_VIEW_TTL_MS = 7 * 24 * 3600 * 1000;

/** Schedules the pages that need a browser: every route of a single-page app, and one page of each other layout. */
export function createPageRenderer(context: DiscoveryContext, crawler: CrawlerCallbacks) {
  const { frontier, gaps, pathTemplates, setup, previousState, scriptDigests } = context;
  const planner = createRenderPlanner(
    setup.credentials.filter(({ type }) => type !== 'password' && type !== 'session').map(({ role }) => role),
  );
  const openTab = createViewExplorer(context, crawler, addView);
  const seenRoutes = new Set<string>();
  const viewCounts = new Map<string, number>();
  const idleViews = new Map(previousState.idleViews.filter(([, time]) => Date.now() - time < IDLE_VIEW_TTL_MS));
  /** The fragment routes that the last discovery left, by role and page. */
  const pendingRoutes = Map.groupBy(
    previousState.frontier.filter(({ url }) => url.includes('#')),
    ({ roleName, url }) => `${roleName} ${url.replace(/#.*/s, '')}`,
  );
  let isStarted = false;
  let runningCount = 0;

  /** Changes with the view's markup features and with the content of its scripts. */
  const computeViewId = ({ requestSource, getRoute, features }: View) =>
    computeDigest(
      [
        requestSource.roleName,
        getRoute(),
        ...features.toSorted().map((it) => scriptDigests.get(it.replace(/\?.*/, '')) ?? it),
      ].join(),
    );

  const describeView = (view: View) => ({
    id: computeViewId(view),
    item: `GET ${view.getRoute().replace(/^\w+:\/\/[^/]+|\?.*|#$/g, '')} in the browser`,
    link: { url: view.url, ...view.requestSource, isPageRoute: true },
  });

  /** Returns the next planned view that is neither known to be idle nor postponed. */
  function takePlannedView(roleName?: string): View | undefined {
    while (!frontier.isExpired()) {
      const view = planner.takeNext(roleName);
      if (!view) return undefined;
      const id = computeViewId(view);
      if (idleViews.has(id) && planner.trySkip(view)) continue;
      if (!frontier.isPostponed(id)) return view;
      enqueueView(view);
    }
  }

  function enqueueView(firstView: View) {
    const job: CrawlJob = { ...describeView(firstView), queue: 'views', run };
    const slotCount = Number(!frontier.isPostponed(job.id));
    runningCount += slotCount;

    async function run() {
      let view: View | undefined = firstView;
      try {
        await openTab(firstView.requestSource, async (exploreView) => {
          const openedAt = Date.now();
          while (view && !frontier.isExpired()) {
            Object.assign(job, describeView(view));
            const result = await exploreView(view);
            if (view.renderingMode === 'shell' || frontier.isExpired()) return;
            planner.recordResult(view, result);
            frontier.markFinished(job.id);
            if (result.isIdle) idleViews.set(computeViewId(view), Date.now());
            else idleViews.delete(computeViewId(view));
            view = Date.now() - openedAt < TAB_REUSE_MS ? takePlannedView(view.requestSource.roleName) : undefined;
          }
        });
      } catch (error) {
        if (!view || view === firstView) throw error;
        // The tab's previous page may be the cause.
        job.id = undefined;
        enqueueView(view);
      } finally {
        runningCount -= slotCount;
        enqueuePlannedViews();
      }
    }
    frontier.add(job);
  }

  function enqueuePlannedViews() {
    while (isStarted && runningCount < MAX_CONCURRENT_PAGES) {
      const view = takePlannedView();
      if (!view) return;
      enqueueView(view);
    }
  }

  function addView(url: string, layout: Omit<View, 'url' | 'getRoute'>, selector = '') {
    const { origin, pathname, hash, searchParams } = new URL(url);
    const { roleName } = layout.requestSource;
    const isShell = layout.renderingMode === 'shell';
    const isRoute = isShell || /^#[/!]/.test(hash);
    const fragment = inferPathTemplate(hash.replace(/\?.*/, '')).template.replace(/^#!?\/$/, '');
    const routePath = inferPathTemplate(pathname).template + fragment;
    const getRoute = isRoute
      ? () => `${origin}${routePath}?${[...searchParams.keys()]}`
      : () => `${origin}${pathTemplates.resolveTemplate(origin, pathname)}#${selector}`;
    const view = { ...layout, url, getRoute };
    const key = `${roleName} ${getRoute()} ${isShell ? '' : view.layoutId}`;
    if (seenRoutes.size === seenRoutes.add(key).size) return;
    if (!isRoute) {
      planner.add(view);
      return enqueuePlannedViews();
    }
    const count = (viewCounts.get(`${roleName} ${view.layoutId}`) ?? 0) + 1;
    viewCounts.set(`${roleName} ${view.layoutId}`, count);
    if (count <= MAX_VIEWS) return enqueueView(view);
    gaps.add(
      `GET ${routePath}`,
      'limit-reached',
      `The browser opens at most ${MAX_VIEWS} views of an app for each role`,
    );
  }

  return {
    /** `selector` is that of the page's endpoint. */
    addPage(page: ParsedPage, { roleName, reachedByRole }: CrawlRequestSource, selector: string) {
      const renderingMode = getRenderingMode(page);
      if (!renderingMode) return;
      const features = listLayoutFeatures(page);
      const layoutId = computeDigest(features.toSorted().join());
      const text = renderingMode === 'shell' ? structuredClone(page.text) : '';
      const layout = { renderingMode, features, layoutId, text, requestSource: { roleName, reachedByRole } };
      for (const { url } of pendingRoutes.get(`${roleName} ${page.url}`) ?? []) addView(url, layout);
      addView(page.url, layout, selector);
    },

    /** Starts rendering server-rendered pages. Single-page apps do not wait for this. */
    start() {
      isStarted = true;
      planner.refreshRoutes();
      enqueuePlannedViews();
    },

    /** The planned views that have no job yet. */
    listPending: () =>
      planner
        .listPending()
        .map(describeView)
        .filter(({ id }) => !idleViews.has(id)),
    listIdleViews: (): DiscoveryState['idleViews'] => [...idleViews],
  };
}
