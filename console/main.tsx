import './no-eval.ts';
import '@mantine/core/styles.css';
import '@mantine/charts/styles.css';
import '@mantine/notifications/styles.css';
import './ui/styles.css';
import { MantineProvider } from '@mantine/core';
import { Notifications } from '@mantine/notifications';
import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { createQueryClient } from './client/hooks.ts';
import { AuthGate } from './shell/auth-gate.tsx';
import { resolveCssVariables, theme } from './ui/theme.ts';

const nonce = document.querySelector<HTMLElement>('link[nonce]')?.nonce ?? '';
// The scroll lock behind dialogs reads its nonce from this global.
Object.assign(window, { __webpack_nonce__: nonce });

createRoot(document.getElementById('console') as HTMLElement).render(
  <MantineProvider
    theme={theme}
    cssVariablesResolver={resolveCssVariables}
    defaultColorScheme="auto"
    getStyleNonce={() => nonce}
  >
    <QueryClientProvider client={createQueryClient()}>
      <Notifications position="bottom-right" limit={3} />
      <AuthGate />
    </QueryClientProvider>
  </MantineProvider>,
);
