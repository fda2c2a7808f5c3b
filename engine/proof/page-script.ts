/**
 * The function that an XSS payload calls. It exists only in Assay's browser, so elsewhere the payload has no effect.
 */
export const XSS_HOOK_NAME = 'assayhook';

/** Runs before any script of the page: defines the hook, instruments the DOM sinks, and simulates user interaction. */
export const PAGE_SCRIPT = `{
  const report = (kind, value) => void window.${XSS_HOOK_NAME}report(kind + ' ' + String(value).slice(0, 20000));
  window.${XSS_HOOK_NAME} = (value) => report('ran', value);

  const reportIfMarked = (sink, value) => typeof value === 'string' && /zq\\d{9}/.test(value) && report(sink, value);
  const watchCall = (owner, name, sink, index) => {
    owner[name] = new Proxy(owner[name], {
      apply: (real, self, args) => (reportIfMarked(sink, args[index]), Reflect.apply(real, self, args)),
      construct: (real, args, made) => (reportIfMarked(sink, args.at(-1)), Reflect.construct(real, args, made)),
    });
  };
  const watchSetter = (owner, name, sink) => {
    const { set, ...rest } = Object.getOwnPropertyDescriptor(owner, name);
    Object.defineProperty(owner, name, { ...rest, set(value) { reportIfMarked(sink, value); set.call(this, value); } });
  };
  // Only for the page load that traces sinks, whose URL has no hook call: a wrapped eval loses its caller's scope.
  if (!location.href.includes('${XSS_HOOK_NAME}') && /zq\\d{9}/.test(location.href)) {
    for (const name of ['write', 'writeln']) watchCall(Document.prototype, name, 'html', 0);
    watchCall(Element.prototype, 'insertAdjacentHTML', 'html', 1);
    watchCall(Range.prototype, 'createContextualFragment', 'html', 0);
    for (const name of ['innerHTML', 'outerHTML']) watchSetter(Element.prototype, name, 'html');
    watchSetter(HTMLIFrameElement.prototype, 'srcdoc', 'html');
    for (const name of ['eval', 'setTimeout', 'setInterval', 'Function']) watchCall(window, name, 'script', 0);
    watchSetter(HTMLAnchorElement.prototype, 'href', 'url');
    watchSetter(HTMLIFrameElement.prototype, 'src', 'url');
    watchSetter(HTMLFormElement.prototype, 'action', 'url');
    watchCall(Element.prototype, 'setAttribute', 'url', 1);
    window.navigation?.addEventListener('navigate', (event) => {
      if (event.destination.sameDocument) return;
      reportIfMarked('navigation', event.destination.url);
      event.preventDefault();
    });
  }

  // Fires only events that a user can trigger, on visible elements whose attribute contains the hook.
  const userEventPattern = /^on(click|dblclick|contextmenu|(mouse|pointer|key|focus)\\w*|blur|change|input|select|submit|reset)$/;
  const tried = new WeakSet();
  window.${XSS_HOOK_NAME}interact = () => {
    for (const element of document.querySelectorAll('*')) {
      for (const { name, value } of element.attributes) {
        if (!value.includes('${XSS_HOOK_NAME}') || !element.checkVisibility() || tried.has(element.attributes[name])) continue;
        tried.add(element.attributes[name]);
        const isScript = URL.parse(value, location.href)?.protocol === 'javascript:';
        if (userEventPattern.test(name)) element.dispatchEvent(new Event(name.slice(2)));
        else if (isScript && (name === 'href' || name === 'formaction')) element.click?.();
        else if (isScript && name === 'action') element.requestSubmit?.();
      }
    }
  };
  addEventListener('DOMContentLoaded', window.${XSS_HOOK_NAME}interact);
}`;
