// The engine RPC methods behind the LLM's tools. The engine validates each request as it does any proof.
import { z } from 'zod';
import { HttpMethod } from './common.ts';
import { CoverageGap } from './coverage.ts';
import { ProofStep } from './proof.ts';
import { EndpointSpec, type InputRef, type Objective } from './surface.ts';

/** The check ids and assertion schemas that the LLM needs in order to run checks and propose proofs. */
export const ProofGuide = z.object({
  checks: z.array(z.object({ id: z.string(), title: z.string() })),
  /** A JSON Schema for each kind of assertion. */
  assertions: z.array(z.json()),
});
export type ProofGuide = z.infer<typeof ProofGuide>;

const DeniedResult = z.object({ refused: z.string() });

export const StepResponse = z.object({
  step: z.string(),
  status: z.int(),
  headers: z.record(z.string(), z.string()),
  /** The role's cookies after the response, with secret values masked. */
  cookies: z.record(z.string(), z.string()).optional(),
  /** The names of the step's captures that matched nothing. */
  failedCaptures: z.array(z.string()).optional(),
  body: z.string(),
});
export type StepResponse = z.infer<typeof StepResponse>;

export const BaselineExchange = z.object({ request: ProofStep, response: StepResponse });
export type BaselineExchange = z.infer<typeof BaselineExchange>;

/** With `refused`, `responses` holds those that preceded the step which was not sent. */
export const ExchangeResult = z.object({ responses: z.array(StepResponse), refused: z.string().optional() });
export type ExchangeResult = z.infer<typeof ExchangeResult>;

export const BrowserAction = z.object({
  action: z.enum(['click', 'fill']),
  selector: z.string().max(300).describe('A CSS selector, or text=Label'),
  value: z.string().max(2000).optional().describe('What to type, for fill'),
});
export type BrowserAction = z.infer<typeof BrowserAction>;

export const BrowseResult = z.union([
  DeniedResult,
  z.object({
    url: z.string(),
    /** The page's accessibility tree, as text. */
    page: z.string(),
    requests: z.array(
      z.object({ method: HttpMethod, url: z.string(), body: z.string(), result: z.string(), responseBody: z.string() }),
    ),
    problem: z.string().optional(),
  }),
]);
export type BrowseResult = z.infer<typeof BrowseResult>;

/** The findings that were reported, and the reasons why other proposals were rejected. */
export const ReportedFindings = z.object({
  findings: z.array(z.object({ name: z.string(), status: z.string() })),
  reasons: z.array(z.string()),
  /** The responses to a proof that was rejected after its replay. */
  responses: z.array(StepResponse).optional(),
});
export type ReportedFindings = z.infer<typeof ReportedFindings>;

/** The last step is the request, and the others are its prerequisites. */
export interface TemplateRequest {
  steps: ProofStep[];
  pathTemplate?: string;
  description: string;
}

export const TemplateResult = z.union([
  DeniedResult.extend({ response: StepResponse.optional() }),
  z.object({ endpoint: EndpointSpec }),
]);
export type TemplateResult = z.infer<typeof TemplateResult>;

/** `reasons` says why proofs were rejected and, if there is no finding, how the application treats each input. */
export const CheckReport = ReportedFindings.extend({
  checkIds: z.array(z.string()),
  result: z.object({ tested: z.boolean(), notTested: z.array(CoverageGap) }),
});
export type CheckReport = z.infer<typeof CheckReport>;

interface TargetScopedRequest {
  targetId: string | null;
}

export interface AssistApi {
  getProofGuide(request: Record<string, never>): Promise<ProofGuide>;
  /** Sends the endpoint's baseline request. Returns null if it got no response. */
  sendBaseline(request: { endpoint: EndpointSpec }): Promise<BaselineExchange | null>;
  exchange(request: TargetScopedRequest & { steps: ProofStep[] }): Promise<ExchangeResult>;
  browse(
    request: TargetScopedRequest & { role: string | null; url: string; actions: BrowserAction[] },
  ): Promise<BrowseResult>;
  /** Converts steps to an endpoint with one template, provided that the application accepts its baseline. */
  buildTemplate(request: TargetScopedRequest & TemplateRequest): Promise<TemplateResult>;
  /** Does what `EngineApi.test` does, and explains the result. */
  runChecks(request: {
    targetId: string;
    endpoint: EndpointSpec;
    objectives: Objective[];
    repeatsSiteChecks?: boolean;
  }): Promise<CheckReport>;
  /**
   * Submits a proof to the verifier. The vulnerability class, severity and location are derived from the proof alone.
   */
  propose(
    request: TargetScopedRequest & { steps: ProofStep[]; assertion: object; input?: InputRef },
  ): Promise<ReportedFindings>;
}
