import { findChromium } from '../../../lib/portable/chromium.js';

/** This list replaces Playwright's, because Chromium reads only the last `--disable-features` argument. */
const DISABLED_FEATURES = [
  // Prevents upgrades of http URLs to https, and Chromium's background requests.
  ...['HttpsUpgrades', 'HttpsFirstBalancedModeAutoEnable', 'OptimizationHints', 'NetworkTimeServiceQuerying'],
  ...['MediaRouter', 'PreconnectToSearch', 'AimEnabled', 'LensOverlay'],
  // Playwright's handling of contexts, dialogs, storage and redirects depends on these being off.
  ...['DestroyProfileOnBrowserClose', 'AvoidUnnecessaryBeforeUnloadCheckSync', 'ThirdPartyStoragePartitioning'],
  ...['AvoidCorsURLLoaderRestartOnRedirect', 'PaintHolding'],
  // A new frame for each document, spare processes and an unseen toolbar: over a third of a navigation's work.
  ...['RenderDocument', 'SpareRendererForSitePerProcess', 'InitialWebUI', 'PreloadTopChromeWebUI'],
  ...['WebUIOmniboxPopup', 'WebUIOmniboxAimPopup', 'WebUIReloadButton'],
];

/** Starts the Chromium at `CHROMIUM_PATH` or on PATH, else the one that Playwright installed. */
export async function launchChromium() {
  const { chromium } = await import('playwright-core');
  return chromium.launch({
    executablePath: findChromium(),
    handleSIGINT: false,
    handleSIGTERM: false,
    handleSIGHUP: false,
    args: [
      // Blocks the traffic that interception does not see: real WebSockets, pop-ups and Chromium's background requests.
      '--host-resolver-rules=MAP * ~NOTFOUND',
      '--no-proxy-server',
      // Keeps frames in their page's process, where its interception sees them.
      '--disable-site-isolation-trials',
      '--disable-gpu',
      `--disable-features=${DISABLED_FEATURES.join()}`,
    ],
  });
}
