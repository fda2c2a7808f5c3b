/** An element of a parsed page. It keeps its parent and no children, so it needs no DOM tree. */
export interface HtmlElement {
  tag: string;
  attributes: Record<string, string>;
  parent?: HtmlElement;
  /** The position in document order. */
  index: number;
  /** The `index` of its last descendant, or its own. */
  endIndex: number;
}

const COMPONENT_ATTRIBUTE = /^data-(controller|component|module|behaviou?r|widget|react-class)$/;
const SIMPLE_SELECTOR =
  /(?<prefix>[#.]?)(?<name>[\w-]+)|\[(?<attribute>[\w:-]+)(?:(?<operator>[\^*$]?=)["']?(?<value>[^"'\]]*)["']?)?\]/g;

export function* listSelfAndAncestors(element: HtmlElement | undefined): Generator<HtmlElement> {
  for (let current = element; current; current = current.parent) yield current;
}

/** Names the traits by which scripts find an element. The rows of a list have the same ones. */
export function listScriptHooks({ tag, attributes }: HtmlElement): string[] {
  const hooks = tag.includes('-') ? [tag] : [];
  for (const name in attributes) {
    if (COMPONENT_ATTRIBUTE.test(name)) hooks.push(`${name}=${attributes[name]?.slice(0, 60)}`);
    else if (name.startsWith('data-')) hooks.push(name);
  }
  if (tag === 'button' && attributes.id) hooks.push(`#${attributes.id}`);
  return hooks.map((hook) => hook.replace(/[\da-f]*\d[\da-f]*/g, ''));
}

/** Compiles the last compound of a CSS selector, such as the `input.a[name=q]` of `#list input.a[name=q]`. */
function compileCompound(selector: string): (element: HtmlElement) => boolean {
  const compound = /(?:\[[^\]]*\]|[^\s>+~])+$/.exec(selector.trim())?.[0].replace(/:[\w-]+$/, '') ?? '';
  const parts = Array.from(compound.matchAll(SIMPLE_SELECTOR), ({ groups = {} }) => groups);
  return ({ tag, attributes }) =>
    parts.length > 0 &&
    parts.every(({ prefix, name = '', attribute, operator, value = '' }) => {
      if (attribute) {
        const actual = attributes[attribute];
        return actual !== undefined && (operator === '=' ? actual === value : actual.includes(value));
      }
      if (prefix === '.') return attributes.class?.split(/\s+/).includes(name);
      return prefix === '#' ? attributes.id === name : tag === name.toLowerCase();
    });
}

/** Returns a function that evaluates htmx's selectors: CSS, `this`, and `closest`, `find`, `next` or `previous` CSS. */
export function createElementSelector(elements: HtmlElement[]) {
  const matchesBySelector = new Map<string, HtmlElement[]>();

  function selectOne(selector: string, origin: HtmlElement): HtmlElement[] {
    if (selector === 'this') return [origin];
    const { relation, css = '' } =
      /^(?:(?<relation>closest|find|next|previous) +)?(?<css>.*)/s.exec(selector)?.groups ?? {};
    if (relation === 'closest') return [...listSelfAndAncestors(origin).filter(compileCompound(css)).take(1)];
    const matches = matchesBySelector.getOrInsertComputed(css, () => elements.filter(compileCompound(css)));
    if (!relation) return matches;
    const match =
      relation === 'previous'
        ? matches.findLast(({ index }) => index < origin.index)
        : matches.find(({ index }) => index > origin.index && (relation === 'next' || index <= origin.endIndex));
    return match ? [match] : [];
  }

  return (selectors: string, origin: HtmlElement) =>
    selectors
      .slice(0, 300)
      .split(',')
      .flatMap((selector) => selectOne(selector.trim(), origin));
}
