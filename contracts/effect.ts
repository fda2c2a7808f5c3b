import { z } from 'zod';

/** What a request does to the application's data. Listed from the least to the most restricted. */
export const EFFECTS = ['read', 'login', 'create', 'update', 'action', 'delete', 'unknown'] as const;
export const Effect = z.enum(EFFECTS);
export type Effect = z.infer<typeof Effect>;

export interface Classification {
  effect: Effect;
  /** One sentence that says why the request has this effect. */
  evidence: string;
}

/** What the markup of a form shows about its effect. */
export const FormStructure = z.object({
  /** `selection` is a form with no field to type into. */
  state: z.enum(['blank', 'prefilled', 'selection']),
  /** The names of the hidden fields that identify an existing resource. */
  references: z.array(z.string()),
});
export type FormStructure = z.infer<typeof FormStructure>;
