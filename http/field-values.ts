import type { FormField } from './html-parser.ts';
import { samplePattern } from './pattern-sampler.ts';
import { getSampleText, PLACEHOLDER_SECRET } from './sample-values.ts';

const MAX_CACHED_SAMPLES = 1000;
const EXAMPLES_BY_TYPE: Record<string, string> = {
  password: PLACEHOLDER_SECRET,
  email: getSampleText('email'),
  url: getSampleText('url'),
  date: getSampleText('date'),
  'datetime-local': '2024-01-15T12:00',
  month: '2024-01',
  week: '2024-W03',
  time: '12:00',
  tel: '2025550100',
  color: '#336699',
  checkbox: 'on',
  radio: 'on',
};
const EXAMPLES_BY_NAME: [RegExp, string][] = [
  [/e-?mail/i, getSampleText('email')],
  [/phone|mobile/i, '2025550100'],
  [/zip|postal/i, '12345'],
  [/^(ip|host)(.?(addr(ess)?|name))?$/i, '127.0.0.1'],
  [/(^|_)(id|no|num|number|qty|quantity|count|amount|price|age|rating|page|limit)$|[a-z]Id$/, '1'],
];
/** Types whose values sort as text, and which `min` and `max` limit. */
const TEMPORAL_TYPES = ['date', 'datetime-local', 'month', 'week', 'time'];
/** The names of each constraint in HTML, ASP.NET's unobtrusive validation, Parsley and jQuery Validation. */
const CONSTRAINT_ATTRIBUTES = {
  pattern: ['pattern', 'data-val-regex-pattern', 'data-parsley-pattern', 'data-rule-pattern'],
  minLength: [
    'minlength',
    'data-val-length-min',
    'data-val-minlength-min',
    'data-parsley-minlength',
    'data-rule-minlength',
  ],
  maxLength: [
    'maxlength',
    'data-val-length-max',
    'data-val-maxlength-max',
    'data-parsley-maxlength',
    'data-rule-maxlength',
  ],
  min: ['min', 'data-val-range-min', 'data-parsley-min', 'data-rule-min'],
  max: ['max', 'data-val-range-max', 'data-parsley-max', 'data-rule-max'],
};

/** A form is repeated on many pages. */
const samplesByConstraints = new Map<string, string | undefined>();

function generateNumber(min: number, max: number, step: number): number {
  // Steps count from `min`, or from 0 without it.
  const base = Number.isFinite(min) ? min : 0;
  const value = base + Math.max(Math.ceil((1 - base) / step), 0) * step;
  if (!(value > max)) return Number(value.toFixed(10));
  return Number.isFinite(min) ? min : Math.floor(max / step) * step;
}

/** Returns a value that satisfies the field's type and validation attributes. */
export function generateFieldExample(field: Pick<FormField, 'name' | 'type' | 'attributes' | 'options'>): string {
  const { name, type, attributes, options } = field;
  const getConstraint = (constraint: keyof typeof CONSTRAINT_ATTRIBUTES) =>
    CONSTRAINT_ATTRIBUTES[constraint].map((attribute) => attributes[attribute]).find(Boolean);
  const [min, max, pattern] = [getConstraint('min'), getConstraint('max'), getConstraint('pattern')];
  if (options?.[0]) return options[0];
  if (type === 'number' || type === 'range' || (!TEMPORAL_TYPES.includes(type) && Number.isFinite(Number(min ?? max))))
    return String(generateNumber(Number(min), Number(max), Math.abs(Number(attributes.step)) || 1));

  // A script turns a text field into a picker by its class.
  const picker = /(?<![a-z])(date|time)(?![a-z]*time)|(?<=[a-z])(Date|Time)(?=Field|Picker|Input)/
    .exec(attributes.class ?? '')?.[0]
    .toLowerCase();
  const valueType = (type === 'text' && picker) || type;
  const isNumeric = /^(numeric|decimal)$/.test(attributes.inputmode ?? '') || 'data-val-number' in attributes;
  const example = Object.hasOwn(EXAMPLES_BY_TYPE, valueType)
    ? EXAMPLES_BY_TYPE[valueType]
    : (EXAMPLES_BY_NAME.find(([namePattern]) => namePattern.test(name))?.[1] ?? (isNumeric ? '1' : undefined));
  const sample = example ?? getSampleText(name);
  if (TEMPORAL_TYPES.includes(type)) return min && sample < min ? min : max && sample > max ? max : sample;

  const minLength = Math.min(Number(getConstraint('minLength')) || 0, 500);
  const maxLength = Number(getConstraint('maxLength')) || undefined;
  const text = sample.padEnd(minLength, /^\d+$/.test(sample) ? '1' : 'a').slice(0, maxLength);
  if (!pattern || type === 'password') return text;
  if (samplesByConstraints.size >= MAX_CACHED_SAMPLES) samplesByConstraints.clear();
  const key = JSON.stringify([pattern, text, minLength, maxLength]);
  const generateSample = () => samplePattern(`^(?:${pattern})$`, [text], { minLength, maxLength });
  return samplesByConstraints.getOrInsertComputed(key, generateSample) ?? text;
}
