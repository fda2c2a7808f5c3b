import { z } from 'zod';
import { HttpMethod, Severity } from './common.ts';
import { Proof } from './proof.ts';
import { InputRef } from './surface.ts';

export const Confidence = z.enum(['high', 'medium', 'low']);

/** The response that one step of a proof received during verification. */
export const Observation = z.object({
  step: z.string(),
  status: z.int(),
  /** The relevant lines of the response. */
  excerpt: z.string(),
  /** The part of the excerpt that shows the vulnerability. */
  mark: z.string().optional(),
});
export type Observation = z.infer<typeof Observation>;

/** A vulnerability whose proof passed a fresh replay. */
export const Finding = z.object({
  checkId: z.string(),
  /** Shared by every technique that shows the same vulnerability; part of the fingerprint. */
  flawClass: z.string(),
  /** Includes the input, if there is one. */
  name: z.string(),
  description: z.string(),
  remediation: z.string(),
  severity: Severity,
  cwe: z.string().regex(/^CWE-\d+$/),
  cvss: z.object({ score: z.number(), vector: z.string() }),
  /** `in-review` when the result is reproducible but needs manual review. */
  status: z.enum(['open', 'in-review']),
  origin: z.string(),
  /** Null for a site-wide finding. */
  endpoint: z.object({ method: HttpMethod, path: z.string() }).nullable(),
  input: InputRef.nullable(),
  evidence: z.string(),
  observations: z.array(Observation),
  proof: Proof,
});
export type Finding = z.infer<typeof Finding>;

export const RetestVerdict = z.object({
  /** Null when there is no verdict; `error` then says why. */
  stillExists: z.boolean().nullable(),
  confidence: Confidence.nullable(),
  evidence: z.string(),
  error: z.string().nullable(),
});
export type RetestVerdict = z.infer<typeof RetestVerdict>;
