export { getCacheDirectory, getDefaultDataDirectory, getPackageRoot } from './portable/directories.js';
