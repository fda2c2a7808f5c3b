import type { HeaderList } from '../../contracts/common.ts';
import type { DiscoveryState } from '../../contracts/discovery-state.ts';
import type { EngineSetup } from '../../contracts/engine.ts';
import type { AuthenticatingClient } from '../auth/authenticating-client.ts';
import type { Browser } from '../client/browser/index.ts';
import type { HttpRequest, HttpResponse } from '../client/client.ts';
import type { CoverageGapCollector } from './coverage-gaps.ts';
import type { CrawlRoleName, EndpointRegistry } from './endpoint-registry.ts';
import type { Frontier } from './frontier.ts';
import type { ObservedObjectStore } from './object-store.ts';
import type { PathTemplateResolver } from './path-template-resolver.ts';
import type { WebSocketRecorder } from './websocket-recorder.ts';

/** State and dependencies shared by the modules of one discovery run. */
export interface DiscoveryContext {
  client: AuthenticatingClient;
  browser: Pick<Browser, 'withPage'>;
  setup: EngineSetup;
  /** The roles that signed in, followed by `''` for anonymous. */
  activeRoles: CrawlRoleName[];
  frontier: Frontier;
  previousState: DiscoveryState;
  /** A digest of each fetched script, by its URL without the query. */
  scriptDigests: Map<string, string>;
  gaps: CoverageGapCollector;
  pathTemplates: PathTemplateResolver;
  endpointRegistry: EndpointRegistry;
  objectStore: ObservedObjectStore;
  webSockets: WebSocketRecorder;
  /** Throws `RequestNotSentError`, also after the discovery timeout. */
  send(
    request: HttpRequest,
    requestSource: Pick<CrawlRequestSource, 'roleName' | 'speculative'>,
  ): Promise<HttpResponse>;
}

/** The role that a crawl request is sent as, and how its URL was found. */
export interface CrawlRequestSource {
  roleName: CrawlRoleName;
  /** Whether the role's own pages led to this URL. A URL with a generated id may address another user's object. */
  reachedByRole: boolean;
  /**
   * The URL comes from a list of well-known paths or from a string that only resembles a route, so it may not exist.
   */
  speculative?: boolean;
  label?: string;
  /** The headers that the page declares for the request. */
  headers?: HeaderList;
  /** The URL was referenced as a page, so it may be a client-side route of a single-page app. */
  isPageRoute?: boolean;
}
