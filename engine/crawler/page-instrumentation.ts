/** A control of a rendered page. */
export interface ControlState {
  /** Unique across documents, so that it names no other control after a reload. */
  id: string;
  label: string;
  /** Its id and classes, which name the action of an icon. */
  markup: string;
  /** Equal for controls that run the same code with the same arguments. */
  signature: string;
  isInForm: boolean;
  isField: boolean;
  /** Whether its form shows stored values. */
  isFormPrefilled: boolean;
}

export interface PageInstrumentation {
  /** The markup of the document and its shadow roots, or undefined if no link or form was added since the last call. */
  takeSnapshot(): { html: string; url: string } | undefined;
  /** The visible controls that no earlier call has returned. */
  listNewControls(): ControlState[];
  isPresent(id: string): boolean;
  /** Clicks the control, or changes its value. */
  activateControl(id: string): void;
  /** The attributes of each visible field that is empty. */
  listEmptyFields(): Record<string, string>[];
  fillFields(values: string[]): void;
}

declare global {
  var assayInstrumentation: PageInstrumentation | undefined;
}

/** Runs in each frame before the page's own scripts, so it may use nothing outside its body. */
export function installInstrumentation() {
  const CONTROLS =
    'button, input[type=submit], input[type=button], [role=button], [role=link], [role=tab], [role=menuitem], [onclick], [ondblclick], [onchange], [onkeyup], [oninput], [routerlink], a:not([href]), a[href="#"], a[href^="javascript:"]';
  const FIELDS =
    'input:not([type=hidden], [type=submit], [type=button], [type=checkbox], [type=radio], [type=file]), textarea';
  const REQUEST_SOURCES = 'a[href], form, input, iframe, [hx-get], [hx-post], [onclick], [data-url], [data-href]';
  const MAX_ELEMENTS = 5000;
  const closedRoots = new WeakMap<Element, ShadowRoot>();
  const listenerSources = new WeakMap<EventTarget, string>();
  const openedUrls: string[] = [];
  const controls = new Map<string, HTMLElement>();
  /** Each element is examined once, when it is first visible. */
  const examinedElements = new WeakSet<Element>();
  let fields: HTMLInputElement[] = [];
  let lastSnapshotKey: string | undefined;

  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    closedRoots.set(this, root);
    return root;
  };
  const { addEventListener } = EventTarget.prototype;
  EventTarget.prototype.addEventListener = function (type, listener, options) {
    if (this instanceof Element && /^((dbl)?click|(mouse|pointer)(down|up)|change|input|keyup)$/.test(type))
      listenerSources.set(this, String(listener).slice(0, 300));
    addEventListener.call(this ?? window, type, listener, options);
  };
  // Nothing is painted, while layout and visibility stay as they are.
  const styleSheet = new CSSStyleSheet();
  styleSheet.replaceSync('html { opacity: 0 !important }');
  document.adoptedStyleSheets = [styleSheet];
  window.open = (url) => {
    openedUrls.push(String(url));
    return null;
  };

  /** The elements of the document and of every shadow root, and those roots. */
  function walkPage() {
    const roots: (Document | ShadowRoot)[] = [document];
    const elements: HTMLInputElement[] = [];
    for (const root of roots) {
      for (const element of root.querySelectorAll<HTMLInputElement>('*')) {
        elements.push(element);
        const shadowRoot = element.shadowRoot ?? closedRoots.get(element);
        if (shadowRoot) roots.push(shadowRoot);
      }
    }
    return { elements, shadowRoots: roots.slice(1) as ShadowRoot[] };
  }

  const hasPointerCursor = (element: Element | null) => !!element && getComputedStyle(element).cursor === 'pointer';

  function isControl(element: HTMLElement) {
    if (element.matches(CONTROLS)) return true;
    if (element.matches('html, body, form, label, summary, option, input[type=file], a[href] *, button *'))
      return false;
    if (listenerSources.has(element) || element.onclick || element.onchange) return true;
    if (element.matches('a, input, select, textarea')) return false;
    // A listener on an ancestor may handle its clicks.
    const hasData = Object.keys(element.dataset ?? {}).length > 0;
    if (hasData && element.parentElement && listenerSources.has(element.parentElement)) return true;
    return hasPointerCursor(element) && !hasPointerCursor(element.parentElement);
  }

  function describeControl(element: HTMLInputElement): ControlState {
    const isField = element.matches(`${FIELDS}, select`);
    const text = isField ? '' : element.textContent?.trim() || element.value;
    const label = String(text || element.getAttribute('aria-label') || element.title || '')
      .slice(0, 80)
      .trim();
    const markup = `${element.id} ${element.getAttribute('class') ?? ''}`;
    const code = listenerSources.get(element) ?? String(element.onclick ?? '').slice(0, 300);
    const formFields = [...(element.form?.querySelectorAll<HTMLInputElement>(FIELDS) ?? [])];
    const id = `${performance.timeOrigin} ${controls.size}`;
    controls.set(id, element);
    return {
      id,
      label,
      markup,
      signature: [element.name, JSON.stringify(element.dataset), code, formFields.map(({ name }) => name)].join(' '),
      isInForm: !!element.form,
      isField,
      isFormPrefilled: formFields.some((field) => /\p{L}/u.test(field.value) && !fields.includes(field)),
    };
  }

  function dispatchEvents(element: Element, types: string[]) {
    for (const type of types) element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  }

  globalThis.assayInstrumentation = {
    takeSnapshot() {
      const { elements, shadowRoots } = walkPage();
      const key = elements
        .filter((element) => element.matches(REQUEST_SOURCES))
        .map((element) => element.getAttribute('href') ?? element.getAttribute('src') ?? element.tagName)
        .concat(openedUrls, location.href)
        .join();
      if (key === lastSnapshotKey) return undefined;
      lastSnapshotKey = key;
      const popupLinks = openedUrls.map((href) => Object.assign(document.createElement('a'), { href }).outerHTML);
      const parts = [document.documentElement.outerHTML, ...shadowRoots.map((root) => root.innerHTML), ...popupLinks];
      return { html: parts.join('\n'), url: location.protocol === 'about:' ? document.baseURI : location.href };
    },
    listNewControls() {
      const elements = walkPage()
        .elements.filter((element) => !examinedElements.has(element))
        .slice(0, MAX_ELEMENTS)
        .filter((element) => element.checkVisibility());
      for (const element of elements) examinedElements.add(element);
      return elements.filter(isControl).slice(0, 200).map(describeControl);
    },
    isPresent: (id) => controls.get(id)?.isConnected ?? false,
    activateControl(id) {
      const element = controls.get(id);
      if (!element) return;
      if (element instanceof HTMLSelectElement) {
        element.selectedIndex = Math.min(element.selectedIndex + 1, element.length - 1);
        dispatchEvents(element, ['input', 'change']);
      } else if (element.matches(FIELDS)) dispatchEvents(element, ['input', 'keyup', 'change']);
      else {
        dispatchEvents(element, ['pointerdown', 'mousedown', 'pointerup', 'mouseup']);
        element.dispatchEvent(new MouseEvent('click', { bubbles: true, cancelable: true, composed: true }));
        dispatchEvents(element, ['dblclick']);
      }
    },
    listEmptyFields() {
      const isEmpty = (field: HTMLInputElement) =>
        field.matches(FIELDS) && !field.value && !field.disabled && !field.readOnly && field.checkVisibility();
      const emptyFields = walkPage().elements.filter(isEmpty).slice(0, 30);
      fields = [...emptyFields, ...fields];
      return emptyFields.map(({ attributes }) =>
        Object.fromEntries(Array.from(attributes, ({ name, value }) => [name, value])),
      );
    },
    fillFields(values) {
      for (const [index, value] of values.entries()) {
        const field = fields[index];
        if (!field) continue;
        // React ignores a value that is assigned through the setter which it puts on the element.
        Reflect.set(Object.getPrototypeOf(field), 'value', value, field);
        dispatchEvents(field, ['input', 'change']);
      }
    },
  };
}
