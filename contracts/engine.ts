import { z } from 'zod';
import type { AssistApi } from './assist.ts';
import type { Environment, LogLevel } from './common.ts';
import { CoverageGap } from './coverage.ts';
import type { Credential } from './credentials.ts';
import { DiscoveryState } from './discovery-state.ts';
import type { Finding, RetestVerdict } from './finding.ts';
import type { GatewayRequest, GatewayResponse } from './gateway.ts';
import type { AccessTokenRequest, AccessTokenResult } from './oauth2.ts';
import type { CreatedResource, Modification, ResourceUpdate } from './resources.ts';
import type { SourceApi } from './source.ts';
import type { EndpointSpec, EndpointTestPlan, Objective } from './surface.ts';

/** Sent once, when the sandbox starts. It is the only channel through which credentials enter the sandbox. */
export interface EngineSetup {
  /** The verified origins; the first is the app's primary origin. */
  origins: { origin: string; environment: Environment }[];
  /** Where a crawl starts, besides the root of each origin. */
  startUrls: string[];
  supportOrigins: string[];
  credentials: Credential[];
  /** Lets the engine skip the preparation of a write that the gateway would deny. */
  allowedActions?: string[];
  /** The ids of the checks that must not run. */
  disabledChecks?: string[];
  /** Whether the operator has configured a callback listener. */
  listening?: boolean;
}

export const SignInResult = z.object({
  role: z.string(),
  ok: z.boolean(),
  reason: z.string().optional(),
  /** No sign-in page or route was found, so no password was sent. */
  notFound: z.boolean().optional(),
});
export type SignInResult = z.infer<typeof SignInResult>;

export const DiscoveryResult = z.object({ notTested: z.array(CoverageGap), state: DiscoveryState.optional() });
export type DiscoveryResult = z.infer<typeof DiscoveryResult>;

export const TestResult = z.object({
  /** False when nothing of the target could be exercised; `notTested` then says why. */
  tested: z.boolean(),
  notTested: z.array(CoverageGap),
});
export type TestResult = z.infer<typeof TestResult>;

/**
 * The RPC methods that the worker calls on the engine. `start` comes first; `plan` comes before `test`, `testSite` and
 * `retest`.
 */
export interface EngineApi extends AssistApi, SourceApi {
  start(setup: EngineSetup): Promise<void>;
  /** Signs every role in. `surface` may contain the sign-in route. Later calls sign in automatically when necessary. */
  signIn(request: { surface: EndpointSpec[] }): Promise<SignInResult[]>;
  /**
   * Reports through `HostApi.endpoints` as it goes. `known` endpoints are visited and enriched too. If the
   * request has the `state` of the last discovery, the result has that for the next.
   */
  discover(request: {
    known: EndpointSpec[];
    schemaUrls: string[];
    budgetMs: number;
    state?: DiscoveryState;
  }): Promise<DiscoveryResult>;
  /** Sets the app's whole attack surface and returns one plan per endpoint, in order. Sends no requests. */
  plan(request: { surface: EndpointSpec[] }): Promise<EndpointTestPlan[]>;
  /** Reports through `HostApi.finding` as it goes. The worker runs several of these at once. */
  test(request: {
    targetId: string;
    endpoint: EndpointSpec;
    objectives: Objective[];
    /** Also repeats the site checks for which this test collected data, such as a stack trace. */
    repeatsSiteChecks?: boolean;
  }): Promise<TestResult>;
  /** The checks that concern a whole origin. */
  testSite(request: { origin: string }): Promise<TestResult>;
  /** Replays the proof, then reruns its check on that input. */
  retest(request: { finding: Finding; endpoint: EndpointSpec | null }): Promise<RetestVerdict>;
  /** Removes the resources, children first, and reports each through `HostApi.updateResource`. */
  cleanUp(request: { resources: CreatedResource[] }): Promise<void>;
}

/**
 * The callback URLs that received a request, and whether the listener's IP address is non-public; or the reason why
 * that is unknown.
 */
export type CallbackResults = { calledUrls: string[]; internal: boolean } | { problem: string };

/** An npm package that the application serves to browsers. */
export const LibraryVersion = z.object({
  name: z.string().regex(/^(?:@[a-z\d][\w.-]{0,100}\/)?[a-z\d][\w.-]{0,100}$/),
  version: z.string().regex(/^\d{1,5}\.\d{1,5}\.\d{1,5}(?:-[\w.]{1,30})?$/),
});
export type LibraryVersion = z.infer<typeof LibraryVersion>;

/** For each library, in order, one line for each of its advisories. `problem` says why some may be missing. */
export interface LibraryAdvisories {
  advisories: string[][];
  problem?: string;
}

/** The RPC methods that the engine calls on the worker. */
export interface HostApi {
  send(request: GatewayRequest): Promise<GatewayResponse>;
  /** Returns the access token of a role with an `oauth2` credential. */
  getAccessToken(request: AccessTokenRequest): Promise<AccessTokenResult>;
  /** An endpoint that is reported again replaces the earlier report. */
  endpoints(endpoints: EndpointSpec[]): Promise<void>;
  finding(report: { targetId: string | null; finding: Finding }): Promise<void>;
  updateResource(update: ResourceUpdate): Promise<void>;
  /** Reports that a write changed data that existed before the run. */
  modification(modification: Modification): Promise<void>;
  log(entry: { targetId: string | null; level: LogLevel; message: string }): Promise<void>;
  /** Session tokens that the engine learned, to be masked in everything that is stored. */
  secrets(values: string[]): Promise<void>;
  /** Returns a new URL on the operator's callback listener. */
  createCallbackUrl(): Promise<string>;
  /** Looks the libraries up in the worker's copy of the OSV advisories. */
  findAdvisories(libraries: LibraryVersion[]): Promise<LibraryAdvisories>;
  callbacks(urls: string[]): Promise<CallbackResults>;
}
