import type { Frame } from 'playwright-core';
import { generateFieldExample } from '../../http/field-values.ts';
import { memoize } from '../../lib/memoize.ts';
import { classifyRequest } from '../../policy/classify-request.ts';
import type { BrowserTab } from '../client/browser/index.ts';
import type { ControlState } from './page-instrumentation.ts';

const MAX_CONTROLS = 40;
/** The rows of a list have the same markup and differ in their label. */
const MAX_CONTROLS_PER_MARKUP = 8;
/** Limits reloads, so that a slow app that reloads after each click leaves time for its other views. */
const MAX_RELOADS = 3;
const MAX_FRAMES = 10;
const NETWORK_IDLE_MS = 100;
/** Scripts wait for the user to stop typing before they send a request. */
const TYPING_IDLE_MS = 550;

interface InteractionObserver {
  /** Whether to click a control with this signature. */
  isAdmissible(signature: string): boolean;
  /** `hasRevealedControls` is true for a control such as the button of a menu. */
  afterClick(control: ControlState, signature: string, hasRevealedControls: boolean): Promise<void>;
}

const classifyLabel = memoize((label) => classifyRequest({ method: 'GET', path: '/', query: [], body: [], label }));

const isSafeControl = ({ label, markup }: ControlState) =>
  [label, ...markup.split(' ')].every((text) => classifyLabel(text).effect === 'read');

/** Returns the markup of each frame in which links or forms have changed, the main frame first. */
export async function takeSnapshots({ page }: BrowserTab) {
  const frames = page.frames().slice(0, MAX_FRAMES);
  const snapshots = await Promise.all(
    frames.map((frame) => frame.url() && frame.evaluate(() => assayInstrumentation?.takeSnapshot()).catch(() => {})),
  );
  return snapshots.flatMap((snapshot) => snapshot || []);
}

async function fillFields(frame: Frame) {
  const fields = (await frame.evaluate(() => assayInstrumentation?.listEmptyFields())) ?? [];
  const values = fields.map((attributes) => {
    const name = attributes.name ?? attributes.id ?? attributes.placeholder ?? '';
    return generateFieldExample({ name, type: attributes.type ?? 'text', attributes });
  });
  if (values.length > 0) await frame.evaluate((texts) => assayInstrumentation?.fillFields(texts), values);
}

/** Operates each control that is not an unsafe action, so that the page issues the requests that it triggers. */
export async function clickPageControls(tab: BrowserTab, { isAdmissible, afterClick }: InteractionObserver) {
  const { page } = tab;
  const initialUrl = page.url();
  const countsByMarkup = new Map<string, number>();
  let reloadCount = 0;

  /** The last is next, so that the items of a menu are operated while it is open. */
  const pendingControls: { frame: Frame; control: ControlState }[] = [];

  /** Returns whether any control has become visible. */
  async function collectControls() {
    const previousCount = pendingControls.length;
    for (const frame of page.frames().slice(0, MAX_FRAMES).reverse()) {
      // A frame whose document was denied has no URL, and no script runs in it.
      const controls =
        frame.url() && (await frame.evaluate(() => assayInstrumentation?.listNewControls()).catch(() => {}));
      pendingControls.push(...(controls || []).map((control) => ({ frame, control })).reverse());
    }
    return pendingControls.length > previousCount;
  }

  async function findNextControl() {
    for (let next = pendingControls.pop(); next; next = pendingControls.pop()) {
      const { frame, control } = next;
      const markup = `${control.markup} ${control.signature}`.replace(/\d+/g, '');
      const signature = `${control.label.replace(/\d+/g, '')} ${markup}`;
      const count = countsByMarkup.get(markup) ?? 0;
      if (count >= MAX_CONTROLS_PER_MARKUP || !isSafeControl(control)) continue;
      // A script that renders the page again replaces its controls, and the new ones are listed too.
      const isPresent = () =>
        frame.evaluate((id) => assayInstrumentation?.isPresent(id), control.id).catch(() => false);
      if (!isAdmissible(signature) || !(await isPresent())) continue;
      countsByMarkup.set(markup, count + 1);
      return { frame, control, signature };
    }
  }

  await collectControls();
  for (let count = 0; count < MAX_CONTROLS; count++) {
    const next = await findNextControl();
    if (!next) return;
    const { frame, control, signature } = next;
    try {
      if (count === 0 || control.isInForm || control.isField) await fillFields(frame);
      await frame.evaluate((id) => assayInstrumentation?.activateControl(id), control.id);
    } catch {
      // The control has navigated or removed its frame.
    }
    await tab.waitForNetworkIdle(control.isField ? TYPING_IDLE_MS : NETWORK_IDLE_MS);
    await afterClick(control, signature, page.url() === initialUrl && (await collectControls()));
    if (page.url() === initialUrl) continue;
    await page.goBack({ timeout: 2000 }).catch(() => {});
    if (page.url() !== initialUrl && ++reloadCount > MAX_RELOADS) return;
    if (page.url() !== initialUrl) await tab.navigate({ method: 'GET', url: initialUrl });
    await tab.waitForNetworkIdle(NETWORK_IDLE_MS);
    await collectControls();
  }
}
