import { buildRequestStep } from '../../../engine/analysis/request-builder.ts';
import { createFormRequest } from '../../../engine/crawler/observed-request.ts';
import { parseHtmlPage } from '../../../http/html-parser.ts';

function buildBody(fields, attributes = '') {
  const page = parseHtmlPage(`<form method=post ${attributes}>${fields}</form>`, 'http://app.test/a');
  const { inputs, ...endpoint } = createFormRequest(page.forms[0], page);
  return buildRequestStep({ ...endpoint, recipe: { inputs } }, 'submit', null, []).body ?? '';
}

const renderOptions = (selected) =>
  Array.from({ length: 12 }, (_, index) => `<option value=${index + 1} ${index < selected ? 'selected' : ''}>x`).join(
    '',
  );

test.each([
  [`<select name=p multiple>${renderOptions(9)}</select>`, 'p=1&p=2&p=3&p=4&p=5&p=6&p=7&p=8&p=9'],
  [`<select name=p multiple>${renderOptions(0)}</select>`, ''],
  [`<select name=p multiple required>${renderOptions(0)}</select>`, 'p=1'],
  [`<select name=owner><option value="">-${renderOptions(0)}</select>`, 'owner='],
  [`<select name=owner required><option value="">-${renderOptions(0)}</select>`, 'owner=1'],
  [
    '<input type=checkbox name=t value=a checked><input type=checkbox name=t value=b><input type=checkbox name=t value=c checked>',
    't=a&t=c',
  ],
  ['<input type=hidden name=on value=0><input type=checkbox name=on value=1 checked>', 'on=0&on=1'],
  [
    '<input type=radio name=r value=a><input type=radio name=r value=b checked><input type=radio name=r value=c>',
    'r=b',
  ],
  ['<input name=a value=1 disabled><fieldset disabled><input name=b value=2></fieldset><input name=c value=3>', 'c=3'],
  ['<textarea name=t>\n a\nb </textarea>', 't=%20a%0D%0Ab%20'],
])('%s is submitted as %j', (fields, expected) => {
  expect(buildBody(fields)).toBe(expected);
});

test('a multipart form has one part for each selected option', () => {
  const body = buildBody(`<select name=p multiple>${renderOptions(3)}</select>`, 'enctype=multipart/form-data');
  expect(body.match(/(?<=name="p"\r\n\r\n).*/g)).toEqual(['1', '2', '3']);
});

test('a link that asks for confirmation is labelled as a command', () => {
  const { links } = parseHtmlPage('<a href=/x data-confirm="Na pewno?">Wycofaj</a>', 'http://app.test/');
  expect(links[0].label).toBe('Confirm: Wycofaj');
});
