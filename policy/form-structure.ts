import type { FormStructure } from '../contracts/effect.ts';
import type { FormField, HtmlForm } from '../http/html-parser.ts';
import { isResourceReference } from './resource-type.ts';

const TEXT_TYPES = ['text', 'textarea', 'email', 'url', 'tel', 'search'];
const SELECTION_TYPES = ['select', 'checkbox', 'radio'];
const NON_EDITABLE_TYPES = ['hidden', 'submit', 'button', 'reset'];

/** Whether a browser includes the field in a submission, given that it is checked or selected. */
export const isSubmittable = ({ name, attributes }: FormField) => name !== '' && !('disabled' in attributes);

function getFormState(editable: FormField[]): FormStructure['state'] {
  const typed = editable.filter(({ type }) => !SELECTION_TYPES.includes(type));
  if (typed.length === 0) return 'selection';
  const texts = typed.filter(({ type, value }) => TEXT_TYPES.includes(type) && !/^[\d\s.,:/-]+$/.test(value));
  // Numbers and dates are usual defaults of an add form, so they decide only where there is no free text.
  const deciding = texts.length > 0 ? texts : typed;
  const filledCount = deciding.filter(({ value }) => value.trim() !== '').length;
  if (filledCount === 0) return 'blank';
  // A stored record would have a value in its first required field, so the other values are defaults.
  const [first] = deciding;
  const lacksRequiredValue = first?.value === '' && 'required' in first.attributes;
  return lacksRequiredValue && filledCount * 2 <= deciding.length ? 'blank' : 'prefilled';
}

/** Describes what a form's markup shows about its effect, independent of its language. */
export function describeFormStructure({ fields }: HtmlForm): FormStructure {
  const submittable = fields.filter(isSubmittable);
  return {
    state: getFormState(submittable.filter(({ type }) => !NON_EDITABLE_TYPES.includes(type))),
    references: submittable
      .filter(({ type, name, value }) => type === 'hidden' && isResourceReference(name, value))
      .map(({ name }) => name),
  };
}

/** False for a control such as `<button hx-post>` that sends only constants and names no resource. It is an API call. */
export const hasFormStructure = (form: HtmlForm): boolean =>
  !form.declared?.isPlainCall || describeFormStructure(form).references.length > 0;
