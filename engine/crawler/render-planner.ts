import type { CrawlRequestSource } from './context.ts';
import { isWeakFeature, type RenderingMode } from './page-layout.ts';

const MAX_CANDIDATES = 5000;
/** How many more pages of a layout are rendered after one of them revealed an endpoint. */
const BONUS_RENDERS = 2;
/** After this many renders in a row that revealed nothing, a weak feature no longer justifies one. */
const MAX_IDLE_RENDERS = 6;

/** A page that may be opened in the browser. */
export interface View {
  url: string;
  /** Its path template, which becomes more general as the crawl goes on, and its selector or fragment route. */
  getRoute(): string;
  requestSource: Pick<CrawlRequestSource, 'roleName' | 'reachedByRole'>;
  renderingMode: RenderingMode;
  features: string[];
  /** A digest of `features`. */
  layoutId: string;
  /** The page's visible text before its scripts have run. */
  text: string;
}

export interface RenderResult {
  /** The number of endpoints that the view was the first to reveal. */
  newEndpointCount: number;
  /** Whether one of its calls got 401 or 403, so that a token may show more. */
  hasDeniedCall: boolean;
}

/**
 * Chooses which server-rendered pages to open: as few as cover every layout feature, whatever their role. A page that
 * reveals endpoints is also opened as the other roles, because access checks depend on what each role is shown.
 * `headerRoles` have no session in a browser.
 */
export function createRenderPlanner(headerRoles: string[]) {
  /** With each view's route at the last `refreshRoutes`. */
  const candidates = new Map<View, string>();
  const followUps = new Set<View>();
  const renderCountsByRole = new Map<string, number>();
  const renderedViews = new Set<string>();
  /** What an anonymous render covers may behave differently with a session. */
  const covered = { byRole: new Set<string>(), byAnyone: new Set<string>() };
  const revealingRoutes = new Set<string>();
  const deniedRoutes = new Set<string>();
  const anonymousViews = new Set<string>();
  let idleRenderCount = 0;

  const formatViewKey = (view: View, roleName = view.requestSource.roleName) =>
    `${roleName} ${candidates.get(view)} ${view.layoutId}`;

  const formatRouteKey = (view: View) => `${view.requestSource.roleName} ${candidates.get(view)}`;

  /** Whether the role was served the anonymous page, as a role with an API token is. */
  const isAnonymousCopy = (view: View) =>
    headerRoles.includes(view.requestSource.roleName) && anonymousViews.has(formatViewKey(view, ''));

  function countNewFeatures(view: View) {
    const coveredFeatures = view.requestSource.roleName && !isAnonymousCopy(view) ? covered.byRole : covered.byAnyone;
    const countsWeakFeatures = idleRenderCount < MAX_IDLE_RENDERS;
    let count = 0;
    for (const feature of view.features)
      if (!coveredFeatures.has(feature) && (countsWeakFeatures || !isWeakFeature(feature))) count++;
    return count;
  }

  function isDue(view: View) {
    if (renderedViews.has(formatViewKey(view))) return false;
    const route = candidates.get(view) ?? '';
    const isRouteDue = revealingRoutes.has(route) && !renderedViews.has(formatRouteKey(view));
    return isAnonymousCopy(view) ? isRouteDue && deniedRoutes.has(route) : isRouteDue || followUps.has(view);
  }

  /** Higher for more new features. Anonymous views come after those of roles, and repeated layouts last. */
  function scoreView(view: View) {
    const count = countNewFeatures(view);
    const { roleName } = view.requestSource;
    if (count > 0) return (roleName && !isAnonymousCopy(view) ? 1000 : 2) + count;
    if (isDue(view)) return 2;
    // A script that all pages share may have revealed the endpoints, so each role gets at least one render.
    return Number(revealingRoutes.size > 0 && !renderCountsByRole.get(roleName) && !isAnonymousCopy(view));
  }

  function addRenderCount({ requestSource: { roleName } }: View, count: number) {
    renderCountsByRole.set(roleName, (renderCountsByRole.get(roleName) ?? 0) + count);
  }

  function add(view: View) {
    if (candidates.size >= MAX_CANDIDATES && countNewFeatures(view) === 0) return;
    candidates.set(view, view.getRoute());
    if (!view.requestSource.roleName) anonymousViews.add(formatViewKey(view));
  }

  return {
    add,

    refreshRoutes() {
      for (const view of candidates.keys()) add(view);
    },

    /** Removes and returns the best view, if there is one. With `roleName`, only if it is one of that role. */
    takeNext(roleName?: string): View | undefined {
      let best: { view?: View; score: number } = { score: 0 };
      for (const view of candidates.keys()) {
        const score = scoreView(view) + (view.requestSource.roleName === roleName ? 0.5 : 0);
        if (score >= 1 && score > best.score) best = { view, score };
      }
      const { view } = best;
      if (!view || (roleName ?? view.requestSource.roleName) !== view.requestSource.roleName) return undefined;
      for (const feature of view.features) {
        covered.byAnyone.add(feature);
        if (view.requestSource.roleName && !isAnonymousCopy(view)) covered.byRole.add(feature);
      }
      addRenderCount(view, 1);
      renderedViews.add(formatViewKey(view)).add(formatRouteKey(view));
      candidates.delete(view);
      return view;
    },

    /** Skips a view that revealed nothing last time. Returns false if it must show what its role is offered. */
    trySkip(view: View) {
      if (
        revealingRoutes.has(view.getRoute()) ||
        (revealingRoutes.size > 0 && renderCountsByRole.get(view.requestSource.roleName) === 1)
      )
        return false;
      addRenderCount(view, -1);
      idleRenderCount++;
      return true;
    },

    recordResult({ getRoute, layoutId, requestSource: { roleName } }: View, result: RenderResult) {
      idleRenderCount = result.newEndpointCount > 0 ? 0 : idleRenderCount + 1;
      if (result.hasDeniedCall) deniedRoutes.add(getRoute());
      if (result.newEndpointCount === 0) return;
      revealingRoutes.add(getRoute());
      const siblings = candidates
        .keys()
        .filter(
          (view) => view.layoutId === layoutId && view.requestSource.roleName === roleName && !followUps.has(view),
        )
        .filter((view) => !renderedViews.has(formatViewKey(view)));
      for (const view of siblings.take(BONUS_RENDERS)) followUps.add(view);
    },

    listPending: () => [...candidates.keys()].filter((view) => scoreView(view) > 0),
  };
}
