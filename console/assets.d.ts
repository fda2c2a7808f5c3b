declare module '*.css';

/** The bundler resolves an image import to its URL. */
declare module '*.svg' {
  const url: string;
  export default url;
}
