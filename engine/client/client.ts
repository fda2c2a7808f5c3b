import type { HeaderList, HttpMethod } from '../../contracts/common.ts';
import type { GapCode } from '../../contracts/gap-codes.ts';
import type { Certificate, GatewayRequest, PolicyDenialRule } from '../../contracts/gateway.ts';
import type { CreatedResource } from '../../contracts/resources.ts';

/** A request before the role's session is added to it. */
export interface HttpRequest {
  method: HttpMethod;
  url: string;
  /** A `cookie` header here is merged over the role's cookies; any other replaces the role's header of that name. */
  headers?: HeaderList;
  body?: string;
  label?: string;
  /** The legacy charset to which the query and a form's body are converted. */
  charset?: string;
}

export interface HttpResponse {
  url: string;
  status: number;
  headers: HeaderList;
  /** The first value of a header, by its lower-case name. */
  header(name: string): string | undefined;
  bytes: Buffer;
  text: string;
  /** The charset from which `text` was decoded. */
  charset?: string;
  /** The replies of a WebSocket exchange, as they were received. */
  messages?: string[];
  truncated: boolean;
  timeMs: number;
  certificate?: Certificate;
  /** Set when the server is not on loopback. */
  remote?: boolean;
  /** The resource that the request created or read back. */
  resource?: CreatedResource;
}

export interface SendOptions extends Pick<GatewayRequest, 'listUrls' | 'readsBack' | 'restores'> {
  /** Null for an anonymous request. */
  role: string | null;
  purpose: GatewayRequest['purpose'];
  targetId?: string;
  /** The URL may not exist, so a denial alone does not trigger a new sign-in. */
  speculative?: boolean;
}

export interface TargetRole {
  name: string;
  privileged: boolean;
  /** What the application knows this account as, where that is known. */
  username?: string;
}

/** A request that was denied, or failed without a response. */
export class RequestNotSentError extends Error {
  readonly code: PolicyDenialRule | 'timeout' | 'unreachable' | 'tls' | 'invalid' | 'sign-in' | 'unmarked';
  /** Whether the missing response makes coverage incomplete. */
  readonly incomplete: boolean;

  constructor(code: RequestNotSentError['code'], reason: string, incomplete: boolean) {
    super(reason);
    this.code = code;
    this.incomplete = incomplete;
  }

  /** The code of the coverage gap that the missing response causes. */
  get gapCode(): GapCode {
    const gapCodes: Record<RequestNotSentError['code'], GapCode> = {
      scope: this.incomplete ? 'origin-required' : 'out-of-scope',
      'write-policy': this.incomplete ? 'environment-not-set' : 'write-not-allowed',
      disallowed: 'disallowed',
      guarded: 'unsafe-action',
      budget: 'limit-reached',
      timeout: 'timeout',
      unreachable: 'connection-failed',
      tls: 'connection-failed',
      invalid: this.incomplete ? 'error' : 'invalid-url',
      'sign-in': 'sign-in-failed',
      unmarked: 'partly-tested',
    };
    return gapCodes[this.code];
  }
}

/** What a browser must hold to act as a role. */
export interface BrowserState {
  cookies: { name: string; value: string; domain: string; path: string; httpOnly: boolean; secure: boolean }[];
  /** Web storage by origin. */
  storage: Record<string, { local: Record<string, string>; session: Record<string, string> }>;
}

/** A cookie as the application set it, without its value. */
export interface IssuedCookie {
  name: string;
  httpOnly: boolean;
  secure: boolean;
  sameSite?: string;
}

/** The engine's only HTTP client for the target. It waits for the role's sign-in and renews an expired session. */
export interface TargetClient {
  roles: TargetRole[];
  /** Whether the operator's callback listener is configured, so that a step may contain a callback URL. */
  hasCallbackListener: boolean;
  /** Follows no redirect. Throws `RequestNotSentError`. */
  send(request: HttpRequest, options: SendOptions): Promise<HttpResponse>;
  /** The headers that carry the role's session to this URL right now. */
  getSessionHeaders(role: string, url: string): Promise<HeaderList>;
  /** The session's cookies for this URL that came in a `Set-Cookie` header. */
  getIssuedCookies(role: string | null, url: string): Promise<IssuedCookie[]>;
  getBrowserState(role: string | null): Promise<BrowserState>;
  /** Whether a URL is on a verified origin, on one of the `supportOrigins`, or on neither. */
  getScope(url: string): 'verified' | 'support' | null;
  /** Whether a response indicates a missing session: a 401, a sign-in page or a redirect to one. */
  isAuthenticationRequired(response: HttpResponse): boolean;
}
