import { type CSSVariablesResolver, createTheme } from '@mantine/core';

export const theme = createTheme({
  fontFamily: '"Inter Variable", system-ui, sans-serif',
  fontFamilyMonospace: 'ui-monospace, "SF Mono", Menlo, Consolas, "Liberation Mono", monospace',
  black: '#151b23',
  primaryColor: 'brand',
  primaryShade: 7,
  defaultRadius: 'md',
  cursorType: 'pointer',
  respectReducedMotion: true,
  // biome-ignore format: one scale a line
  colors: {
    brand: ['#effcf9', '#d3f5ee', '#a3eadd', '#6bdac8', '#3cc4b1', '#1ea896', '#128b7f', '#0f766e', '#115e59', '#134e4a'],
    dark: ['#e3e8ee', '#c3cbd5', '#9ba6b4', '#778392', '#333d4a', '#29323d', '#1f2630', '#171c24', '#11151b', '#0b0e12'],
  },
  headings: {
    fontWeight: '620',
    sizes: {
      h1: { fontSize: '1.5rem', lineHeight: '1.25' },
      h2: { fontSize: '0.97rem' },
      h3: { fontSize: '0.875rem' },
    },
  },
  components: {
    Modal: {
      defaultProps: {
        size: 'lg',
        padding: 'lg',
        closeOnClickOutside: false,
        closeButtonProps: { 'aria-label': 'Close' },
      },
    },
    Menu: { defaultProps: { position: 'bottom-end', shadow: 'md', withInitialFocusPlaceholder: false } },
    InputWrapper: { defaultProps: { inputWrapperOrder: ['label', 'input', 'description', 'error'] } },
    Text: { defaultProps: { size: 'sm' } },
    Paper: { defaultProps: { radius: 'md' } },
  },
});

/** Mantine's default secondary text color has too little contrast for WCAG AA. */
export const resolveCssVariables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    '--mantine-color-dimmed': '#59636f',
    '--mantine-color-placeholder': '#6b7480',
    '--mantine-color-error': '#b42318',
  },
  dark: {
    '--mantine-color-dimmed': '#9ba6b4',
    '--mantine-color-placeholder': '#8793a2',
    '--mantine-color-error': '#ff9c94',
  },
});
