import type { FormStructure } from '../../contracts/effect.ts';
import type { HtmlForm } from '../../http/html-parser.ts';
import { findRecordMarkers } from '../../http/record-marker.ts';
import { describeFormStructure, hasFormStructure, isSubmittable } from '../../policy/form-structure.ts';
import type { Parameter } from '../../policy/resource-type.ts';
import type { NormalizedRequest } from './normalized-request.ts';

const MAX_ACTIONS = 5000;
const MAX_FORMS_PER_ACTION = 200;
/** Blank forms come last, so that a request that fits several forms equally gets the most restricted one. */
const STATE_ORDER = ['prefilled', 'selection', 'blank'];

export interface ObservedForm {
  structure: FormStructure;
  pageUrl: string;
  fieldNames: Set<string>;
  /** The hidden fields that name a resource, as they were served. */
  references: Parameter[];
  /** The record markers with which it is prefilled. */
  markers: string[];
}

/** Whether the request sends the form's references unchanged, and each only once. */
export const sendsFormReferences = ({ body }: NormalizedRequest, { references }: ObservedForm) =>
  references.every(([name]) =>
    body.every(([key, value]) => key !== name || references.some((other) => other[0] === key && other[1] === value)),
  );

function setMostRecent<Value>(map: Map<string, Value>, key: string, value: Value, maxSize: number) {
  map.delete(key);
  if (map.size >= maxSize) map.delete(map.keys().next().value ?? '');
  map.set(key, value);
}

/** Records the POST forms that pass through the gateway, so that it need not trust the engine's description. */
export function createFormRegistry() {
  const formsByAction = new Map<string, Map<string, ObservedForm>>();

  return {
    /** A form replaces an earlier one with the same fields and references. */
    recordForm(form: HtmlForm, pageUrl: string) {
      if (form.method !== 'POST' || !hasFormStructure(form)) return;
      const structure = describeFormStructure(form);
      const fields = form.fields.filter((field) => isSubmittable(field) && field.type !== 'submit');
      const observed: ObservedForm = {
        structure,
        pageUrl,
        fieldNames: new Set(fields.map(({ name }) => name)),
        references: fields
          .filter(({ name, type }) => type === 'hidden' && structure.references.includes(name))
          .map(({ name, value }) => [name, value]),
        markers: fields.filter(({ type }) => type !== 'select').flatMap(({ value }) => findRecordMarkers(value)),
      };
      const { origin, pathname } = new URL(form.action);
      const forms = formsByAction.get(origin + pathname) ?? new Map<string, ObservedForm>();
      setMostRecent(formsByAction, origin + pathname, forms, MAX_ACTIONS);
      const key = JSON.stringify([[...observed.fieldNames], observed.references]);
      // A copy, because a substring keeps its whole page in memory.
      setMostRecent(forms, key, structuredClone(observed), MAX_FORMS_PER_ACTION);
    },

    /**
     * Whether the response to `normalized` shows `form` as a further step. The submitted form, or any known one, may be
     * shown again with other values than the stored ones.
     */
    isNextStep(form: HtmlForm, normalized: NormalizedRequest): boolean {
      const { origin, pathname } = new URL(form.action);
      const knownNames = [...(formsByAction.get(origin + pathname)?.values() ?? [])].map(
        ({ fieldNames }) => fieldNames,
      );
      const sentNames = new Set(normalized.body.map(([name]) => name));
      const editableFields = form.fields.filter(
        (field) => isSubmittable(field) && !['hidden', 'submit'].includes(field.type),
      );
      return editableFields.every(({ name }) => [sentNames, ...knownNames].every((names) => !names.has(name)));
    },

    /** Returns the observed form that the request most likely submits. */
    findForm(normalized: NormalizedRequest): ObservedForm | undefined {
      if (normalized.request.method !== 'POST') return undefined;
      const sentNames = new Set(normalized.body.map(([name]) => name));
      const candidates = [...(formsByAction.get(normalized.origin + normalized.paths[0])?.values() ?? [])].map(
        (form) => ({
          form,
          isAsServed: Number(sendsFormReferences(normalized, form)),
          similarity: form.fieldNames.intersection(sentNames).size / (form.fieldNames.union(sentNames).size || 1),
          rank: STATE_ORDER.indexOf(form.structure.state) - Math.sign(form.references.length) / 2,
        }),
      );
      return candidates
        .filter(({ form, similarity }) => form.structure.state !== 'blank' || similarity > 0)
        .sort((a, b) => b.similarity - a.similarity || b.isAsServed - a.isAsServed || a.rank - b.rank)[0]?.form;
    },
  };
}

export type FormRegistry = ReturnType<typeof createFormRegistry>;
